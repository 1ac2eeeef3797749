"""Conversations that are not independent, such as the trials of one task."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from trueplumb.judge.conversations import Conversation
from trueplumb.judge.records import ID, MESSAGES, PROMPT, ROLE, TRIAL, name_in
from trueplumb.phrases import counted
from trueplumb.tables.column import name_key
from trueplumb.tables.groups import fewest_groups

_TASKS = re.compile(
    r"(task|scenario|problem|question|test|test_case|instance)_(id|idx|index|name)"
    r"|scenario|group|(group|cluster|persona)_id"
)
# These hold what was said, or tell a task's trials apart.
_NO_TIES = (*PROMPT, *MESSAGES, *ROLE, *TRIAL, "message_id")
_NOBODY = ("none", "null", "nan", "n/a", "unknown", "anonymous", "-")
_COPIES, _PROMPTS = "text", "user's words"


class Groups(NamedTuple):
    """Each conversation's group, as the place of its first member, and what ties any together."""

    of: list[int]
    by: list[str]

    def note(self) -> str:
        """Say what the groups are, and how to have others."""
        return (
            f"Conversations with the same {' or '.join(self.by)} are not "
            f"independent, so the intervals count these {len(self.of):,} as "
            f"{counted(len(set(self.of)), 'group')}. Choose the column with --group COLUMN, or "
            "turn this off with --no-group."
        )


def ties_in(fields: Mapping[str, Any], column: str | None) -> dict[str, str]:
    """Return a record's values in the columns that usually make groups, and in the named one."""
    values = {key: name_in(fields, [key]) for key in fields if key == column or _fewest(key)}
    return {
        key: tie(value)
        for key, value in values.items()
        if value and (key == column or value.lower() not in _NOBODY)
    }


@cache
def _fewest(key: str) -> int | None:
    """Return how many values a column needs to make groups. One alone names the whole file."""
    if key in _NO_TIES:
        return None
    return 2 if key in ID or _TASKS.fullmatch(key) else fewest_groups(key)


def tie(value: str) -> str:
    """Hash a value, so that a run keeps no customer's id."""
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def groups_of(conversations: Sequence[Conversation], column: str | None) -> Groups | None:
    """Join the conversations that share a tie or their text, through any chain of others.

    With a `column`, only its ties count.
    """
    columns: dict[str, list[Hashable]] = {
        name: [conversation.ties.get(name) for conversation in conversations]
        for name in dict.fromkeys(name for own in conversations for name in own.ties)
    }
    if column:
        columns = {name: own for name, own in columns.items() if name == name_key(column)}
    else:
        columns = {
            n: own for n, own in columns.items() if len(set(own)) >= (_fewest(n) or math.inf)
        }
    columns[_COPIES] = [conversation.digest for conversation in conversations]
    prompts = [tuple(m.content for m in c.messages if m.role == "user") for c in conversations]
    # In real traffic some openings recur by chance. Only trials make every one recur.
    if not column and len(counts := Counter(prompts)) > 1 and min(counts.values()) > 1:
        columns[_PROMPTS] = list(prompts)
    parent, by = list(range(len(conversations))), dict[str, None]()

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    for name, values in columns.items():
        first: dict[Hashable, int] = {}
        for at, value in enumerate(values):
            if value is not None:
                low, high = sorted((root(first.setdefault(value, at)), root(at)))
                parent[high] = low
                by |= {name: None} if low != high else {}
    return Groups([root(at) for at in range(len(parent))], list(by)) if by else None
