"""Read a route's results back from the ledger, one entry at a time."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trueplumb.engine.progress import NO_ENTRY, Progress
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Step
from trueplumb.models.protocol import ModelCard
from trueplumb.questions import Answer, Request


@dataclass
class Use:
    """What one model did for a route. `blanks` counts the replies of unknown cost, by cause.

    `sampled` counts the requests that were asked afresh, and agreed with the cache.
    """

    step: Step
    card: ModelCard | None
    decisions: int = 0
    results: int = 0
    priced_decisions: int = 0
    usd: float = 0.0
    cached: int = 0
    cached_since: str | None = None
    sampled: int = 0
    blanks: Counter[str] = field(default_factory=Counter)
    answered_by: Counter[str] = field(default_factory=Counter)
    prices: list[dict[str, Any]] = field(default_factory=list)
    seconds: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, entry: dict[str, Any], decisions: int) -> None:
        """Count an entry that holds so many of the route's questions."""
        replied = any(key in entry for key in ("usd", "blank", "seconds", "cached"))
        self.decisions += decisions * replied
        if "usd" in entry:
            self.usd += entry["usd"] * decisions / len(entry["answers"])
            self.priced_decisions += decisions
        if "cached" in entry:
            self.cached += 1
            self.cached_since = min(self.cached_since or entry["cached"], entry["cached"])
        self.blanks.update([entry["blank"]] if "blank" in entry else [])
        self.answered_by.update([entry["answered_by"]] if "answered_by" in entry else [])
        self.seconds.extend([entry["seconds"]] if "seconds" in entry else [])


def recorded_card(ledger: Ledger, name: str) -> ModelCard | None:
    """Return the card under which a model last answered; None if it was never asked."""
    cards = [entry["card"] for entry in ledger.entries("stage") if entry.get("model") == name]
    return ModelCard.model_validate(cards[-1]) if cards else None


class Results:
    """A route's final answers. `uses` is complete once they have all been read.

    The requests come in the order of their asking. A route that stopped holds too many of its first
    step's answers, so it gives only those before the first question that is still on its way,
    unless they were not asked `in_order`.
    """

    def __init__(
        self,
        ledger: Ledger,
        route: Sequence[Step],
        requests: Sequence[Request],
        *,
        in_order: bool = True,
    ) -> None:
        self._ledger, self._progress = ledger, Progress(ledger, route, requests)
        self._in_order = in_order
        self.uses = [Use(step, recorded_card(ledger, step.model)) for step in route]
        for entry in ledger.entries("stage"):
            if (entry.get("against"), entry.get("outcome")) == ("cache", "same"):
                for use in self.uses:
                    use.sampled += entry["sampled"] if entry["of"] == use.step.model else 0

    def __iter__(self) -> Iterator[tuple[int, Answer, Use, dict[str, Any]]]:
        """Yield each question's place among them all, its answer, by whom, and its entry."""
        progress, steps = self._progress, {use.step.model: at for at, use in enumerate(self.uses)}
        reached = progress.reached()
        used, last = np.where(reached, progress.seq, NO_ENTRY), reached.sum(axis=1) - 1
        if len(self.uses) > 1 and self._in_order:
            used[progress.finished() :] = NO_ENTRY
        for entry in self._ledger.entries("answer", models=steps):
            use = self.uses[step := steps[entry["model"]]]
            if "price" in entry and entry["price"] not in use.prices:
                use.prices.append(entry["price"])
            places = ((n, progress.places.get((entry["request"], n))) for n in entry["answers"])
            own = {n: at for n, at in places if at is not None and used[at, step] == entry["seq"]}
            if own:
                use.add(entry, len(own))
            for name, at in own.items():
                if last[at] == step:
                    use.results += 1
                    yield at, Answer.model_validate(entry["answers"][name]), use, entry


def days_asked(ledger: Ledger) -> list[str]:
    """Return the days, in UTC, on which a run asked any model."""
    return sorted({entry["day"] for entry in ledger.entries("stage") if "day" in entry})
