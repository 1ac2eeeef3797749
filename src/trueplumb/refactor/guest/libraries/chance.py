"""Make a call on many seeds, to show how often each outcome comes."""

from collections import Counter
from typing import Any

from ..chance import Chance
from ..descriptions import Seen


class ChanceSteps:
    """Each step makes the last call again and again."""

    def __init__(self, see: Any) -> None:
        self._see, self._chance = see, Chance(see.replace)

    def tally(self, first: int, times: int) -> dict[str, int]:
        """Count the outcomes, from the `first` seed on."""
        outcomes = Counter[str]()
        for seed in range(first, first + times):
            self._chance.reset(seed)
            self._see.forget()
            seen = self._see.again()
            outcomes[" and ".join(f"{a} {text}" for a, text in seen.items() if a != "shares")] += 1
        return outcomes

    def count(self, times: int, start: str = "", length: int | None = None) -> Seen:
        """Say how many outcomes have this start, or this length."""
        outcomes = self.tally(0, times).items()
        count = sum(
            n for text, n in outcomes if text.startswith(start) and length in (None, len(text))
        )
        return {"counts": f"{count} of {times}"}
