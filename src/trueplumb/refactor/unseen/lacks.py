"""What the code asked for and the sandbox lacks, where the change may bear on that."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.world.facts import World
from trueplumb.refactor.sandbox.lab import Result, is_fit

if TYPE_CHECKING:
    from trueplumb.refactor.search.setup import Side

# A test can give these for real, or leave them out on purpose. For the rest it has a stand-in.
_LOCAL = ("use the file", "use the database", "read ")
_CONDITION = re.compile(r"^\w+ (If|While|Match|Assert) |\b(Compare|BoolOp|IfExp)\(")


class Lacks:
    """The attempts of one search, which is `aimed` at the changed places of its `sides`."""

    def __init__(self, sides: Sequence["Side"], aimed: frozenset[int], world: World) -> None:
        self._sides, self._aimed, self._world = sides, aimed, world
        self._attempts, self._shown = dict[str, tuple[Result, bool]](), set[int]()
        places = (own for side in sides for own in side.marks.places if own.number in aimed)
        self._conditions = {own.number for own in places if _CONDITION.search(own.key[-1])}

    def learn(self, result: Result, *, of_tests: bool) -> None:
        """Take a probe's result. A test's call shows the places that it ran with all it needs."""
        attempts = result.get("blocked", []) if is_fit(result) else []
        for attempt in (*result.get("blocked_at_import", ()), *attempts):
            is_firm = attempt not in attempts
            if not self._world.meets(attempt["what"]) and self._matters(attempt, is_firm):
                key = str([is_firm, *(attempt[n] for n in ("side", "sites", "after", "apart"))])
                self._attempts.setdefault(key, (attempt, is_firm))
        # A test that leaves out a file, and passes, means it to be missing.
        is_served = all(own["what"].startswith("use the file") for own in attempts)
        if of_tests and is_served and result["mood"] == "ran":
            self._shown.update(result.get("reached", ()))

    @property
    def first(self) -> str | None:
        """The first attempt that still matters."""
        every = self._attempts.values()
        return next((str(own["what"]) for own, firm in every if self._matters(own, firm)), None)

    def _matters(self, attempt: Result, is_firm: bool) -> bool:
        """A mock gives one reply, which cannot show what a changed condition makes of others."""
        is_local = attempt["what"].startswith(_LOCAL)
        shown = set() if is_firm else self._shown if is_local else self._shown - self._conditions
        return self._sides[attempt["side"]].marks.bears_on(attempt, self._aimed - shown)
