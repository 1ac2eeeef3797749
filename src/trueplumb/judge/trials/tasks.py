"""Which conversations are trials of one task."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from trueplumb.files.column import name_key
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.judge.transcripts.groups import Groups, is_task
from trueplumb.predictions.groups import first_places

# These make groups, whose members are no trials of one task.
_COARSER = ("group", "group_id", "cluster_id", "persona_id")
_WORDS = "the user's words"


class Tasks(NamedTuple):
    """Each conversation's task and its cluster, as the place of the first member.

    A task lies within one cluster. `by` says what tells the tasks apart, and `names` what each
    conversation calls its own.
    """

    of: list[int]
    clusters: list[int]
    names: list[str]
    by: str


def tasks_of(
    conversations: Sequence[Conversation], groups: Groups | None, group: str | bool
) -> Tasks:
    """Go by the `group` column and the columns of tasks; or else the id, or the user's words."""
    if groups is None:
        alone = list(range(len(conversations)))
        return Tasks(alone, alone, [own.id for own in conversations], "id")
    columns, keys, names = _columns(conversations, group), list[Hashable](), []
    for cluster, own in zip(groups.of, conversations, strict=True):
        if columns:
            values = tuple(own.ties.get(column) for column in columns)
        else:
            values = tuple(" ".join(m.content.split()) for m in own.messages if m.role == "user")
        keys.append((cluster, values) if any(values) else None)
        stated = [str(own.fields[column]) for column in columns if column in own.fields]
        names.append("/".join(stated) or own.id.partition("#")[0] or own.id)
    return Tasks(first_places(keys).tolist(), groups.of, names, " and ".join(columns) or _WORDS)


def _columns(conversations: Sequence[Conversation], group: str | bool) -> list[str]:
    kept = dict.fromkeys(column for own in conversations for column in own.ties)
    tasks = [column for column in kept if is_task(column) and column not in _COARSER]
    varied = [c for c in tasks if len({own.ties.get(c) for own in conversations}) > 1]
    if columns := list(
        dict.fromkeys([name_key(group), *varied] if isinstance(group, str) else varied)
    ):
        return columns
    ids = [own.ties["id"] for own in conversations if "id" in own.ties]
    return ["id"] if len(set(ids)) < len(ids) else []
