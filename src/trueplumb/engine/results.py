"""Replies as the ledger holds them: where each question stands on a route, and its answer."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Step
from trueplumb.models.protocol import Answers, ModelCard
from trueplumb.questions import Answer, Question, Request
from trueplumb.stats.arrays import Bools

_UNASKED, _ERROR, _PASSED_ON, _ACCEPTED = range(4)
NO_ENTRY = -1
# A chain notes this of the rows that it takes past a model which is down.
SKIPPED = "not asked, since the model was failing"


class Reply(NamedTuple):
    """A request's answers, and what the ledger is to say of how they came."""

    request: Request
    answers: Answers
    facts: Mapping[str, Any] = {}

    @property
    def by(self) -> str | None:
        """The name of the model that answered, if it said."""
        return self.facts.get("answered_by")

    @property
    def errors(self) -> list[str | None]:
        """The causes of the failures that are not the model's own last word."""
        return [answer.cause for answer in self.answers.values() if answer.failure == "error"]

    def stated(self) -> dict[str, Any]:
        """Return the answers as JSON holds them."""
        return {name: a.model_dump(exclude_defaults=True) for name, a in self.answers.items()}


class Progress:
    """For each question and step: its last entry, and whether that ended the question's way.

    An error is asked again when a run is resumed; one from entry `since` onwards is not.
    """

    def __init__(
        self, ledger: Ledger, route: Sequence[Step], requests: Sequence[Request], since: int = 0
    ) -> None:
        self._route, self._requests = route, requests
        keys = ((request.id, name) for request in requests for name in request.questions)
        self.places = {key: at for at, key in enumerate(keys)}
        self.seq = np.full((len(self.places), len(route)), NO_ENTRY)
        self._code = np.full(self.seq.shape, _UNASKED, np.int8)
        questions = [question for request in requests for question in request.questions.values()]
        steps = {step.model: at for at, step in enumerate(route)}
        for entry in ledger.entries("answer", models=steps):
            step = steps[entry["model"]]
            chained = step + 1 < len(route) and route[step].threshold is None
            for name, answer in entry["answers"].items():
                if answer.get("cause") == SKIPPED and not chained:
                    continue
                if (at := self.places.get((entry["request"], name))) is not None:
                    self.seq[at, step] = entry["seq"]
                    self._code[at, step] = _code(
                        answer, questions[at], route[step], may_repeat=entry["seq"] < since
                    )

    def reached(self) -> Bools:
        """Mark the steps that each question comes to: those before which nothing ended its way."""
        passes = (self._code == _ERROR) | (self._code == _PASSED_ON)
        reached = np.ones(passes.shape, bool)
        reached[:, 1:] = np.logical_and.accumulate(passes[:, :-1], axis=1)
        return reached

    def finished(self) -> int:
        """Return how many questions, from the first on, have all come to the end of their way."""
        unasked = (self.reached() & (self._code == _UNASKED)).any(axis=1)
        return int(unasked.argmax()) if unasked.any() else len(unasked)

    def pending(self, step: int) -> tuple[list[Request], list[Request]]:
        """Return what one step has never been asked, and what it failed in an earlier sitting."""
        reached = self.reached()
        ended = (reached & (self._code == _ACCEPTED)).any(axis=1)
        code = np.where(reached[:, step] & ~ended, self._code[:, step], _ACCEPTED)
        failed = self._only(code == _ERROR, step)
        if self._route[step].insists:
            failed = [self._past_the_cache(request, step) for request in failed]
        return self._only(code == _UNASKED, step), failed

    def _past_the_cache(self, request: Request, step: int) -> Request:
        """The cache holds the reply that failed, so the request becomes a repeat of its own."""
        seq = max(self.seq[self.places[request.id, name], step] for name in request.questions)
        return request.model_copy(update={"repeat": int(seq) + 1})

    def _only(self, wanted: Bools, step: int) -> list[Request]:
        marks = iter(wanted.tolist())
        return [
            request.only(names, self._route[step].model)
            for request in (self._requests if wanted.any() else ())
            if (names := [name for name in request.questions if next(marks)])
        ]


def _code(answer: dict[str, Any], question: Question, step: Step, *, may_repeat: bool) -> int:
    if "failure" in answer:
        mendable = answer["failure"] == "error" or step.insists
        return _ERROR if mendable and may_repeat else _PASSED_ON
    if step.threshold is None:
        return _ACCEPTED
    stated = answer.get("probabilities")
    sure = stated[question.options.index(answer["chosen"])] if stated else 0.0
    return _ACCEPTED if sure >= step.threshold else _PASSED_ON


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
