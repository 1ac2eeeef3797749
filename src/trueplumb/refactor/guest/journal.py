"""The calls that are made on a probe's fakes, as aspects of what a step does."""

from collections import Counter


class Journal:
    """Commands are kept in order. Questions may be repeated or reordered between two other calls.

    While it is `muted`, an object is being described, and what its getters ask does not count.
    """

    def __init__(self) -> None:
        self.muted = 0
        self.reset({})

    def reset(self, fields: dict[str, list[str]]) -> None:
        """Start on another probe. `fields` are those that the program's instances compare by."""
        self.fields, self.names, self.count = fields, Counter[str](), 0
        self._begin()

    def command(self, callee: str, arguments: str) -> None:
        """Take a call that is made for its effect."""
        self._calls.append(f"{callee}({arguments})")
        self._follow(f"{callee}(...)")

    def request(self, callee: str, arguments: str) -> None:
        """Take a call that is made for its result, and may have an effect."""
        self._follow(f"{callee}({arguments})")
        self._asked = len(self._order)

    def question(self, callee: str, arguments: str) -> None:
        """Take a call that only reads."""
        self._questions.add(f"{callee}({arguments})")

    def improvise(self, member: str) -> None:
        """Take the use of a member that a fake was not given."""
        if not self.muted:
            self._improvised.add(member)

    def taken(self, error: BaseException | None) -> dict[str, str]:
        """Return what was done since this was last asked. `error` is the last that was raised."""
        if not self.names:
            return {}
        self._follow()
        if isinstance(error, (TypeError, AttributeError)) and "Fake" in str(error):
            self._improvised.add("what no fake can do")
        aspects = {
            "calls": self._calls,
            "asks": self._order[: self._asked],
            "improvises": sorted(self._improvised),
        }
        self._begin()
        return {aspect: "; ".join(texts) for aspect, texts in aspects.items() if texts}

    def _begin(self) -> None:
        self._calls, self._order, self._asked = list[str](), list[str](), 0
        self._questions, self._improvised = set[str](), set[str]()

    def _follow(self, *call: str) -> None:
        if self._questions:
            self._order += sorted(self._questions)
            self._questions, self._asked = set(), len(self._order)
        self._order += call


JOURNAL = Journal()
