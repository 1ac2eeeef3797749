"""Which conversations a learned judge has seen, in this run or in the one that taught it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from trueplumb.files.column import name_key
from trueplumb.judge.analysis.samples import Taught
from trueplumb.judge.learned.saved import Lesson
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.judge.transcripts.groups import groups_of, tie
from trueplumb.judge.transcripts.records import ID
from trueplumb.predictions.groups import first_places, joined_groups

_LONGEST_GREETING, _NEARLY_ALL = 24, 0.9


class Kin:
    """Each conversation's `group`, as the place of its first member.

    A judge learns a task's words whether or not the intervals count groups. So the usual groups
    are kept apart even where they are turned off, and a named column only adds to them.
    """

    def __init__(self, conversations: Sequence[Conversation], grouping: str | bool) -> None:
        column = grouping if isinstance(grouping, str) else None
        self._conversations, self._column = conversations, column
        codes = [np.arange(len(conversations))]
        for own in dict.fromkeys([None, column]):
            codes += [np.array(groups.of)] if (groups := groups_of(conversations, own)) else []
        joined = joined_groups(codes)
        self.group: list[int] = first_places(joined.tolist()).tolist()

    def ties(self, places: Sequence[int]) -> list[str]:
        """Return what marks the groups of some conversations. What nearly all share marks none."""
        groups, every = (
            {self.group[at] for at in places},
            list(map(self._ties, self._conversations)),
        )
        counts = Counter(own for ties in every for own in ties)
        held = (ties for group, ties in zip(self.group, every, strict=True) if group in groups)
        return sorted(x for x in set().union(*held) if counts[x] < _NEARLY_ALL * len(every))

    def seen(self, lesson: Lesson) -> list[Taught | None]:
        """Return what a lesson has seen of each conversation."""
        taught, ties = set(lesson.taught), set(lesson.ties)
        pairs = list(zip(self.group, self._conversations, strict=True))
        groups = {g for g, own in pairs if own.digest in taught or ties & self._ties(own)}
        return [
            "itself" if own.digest in taught else "its group" if group in groups else None
            for group, own in pairs
        ]

    def _ties(self, conversation: Conversation) -> set[str]:
        # Ids begin again in each file, so they tie nothing unless the user says that they do.
        named = name_key(self._column or "")
        ties = [f"{k} {v}" for k, v in conversation.ties.items() if k not in ID or k == named]
        asked = " ".join(m.content for m in conversation.messages if m.role == "user")
        if (
            len((asked := " ".join(asked.lower().split())).encode(errors="replace"))
            > _LONGEST_GREETING
        ):
            ties.append(asked)
        return {conversation.digest, *map(tie, ties)}
