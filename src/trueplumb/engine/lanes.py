"""What the asking of any one model has in common: its record, and when to give it up."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trueplumb.engine.cache import Cache
from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Budget
from trueplumb.engine.watcher import Advance, Watcher
from trueplumb.engine.workers import Workers
from trueplumb.errors import StoppedError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import failed
from trueplumb.models.protocol import Limits, limit_passed
from trueplumb.questions import Answer, Request

# After so many errors in a row, more requests would only fail too.
ERRORS_IN_A_ROW = 8

Done = tuple[Request, Mapping[str, Answer], Mapping[str, Any]]


class ModelDownError(StoppedError):
    """One model can answer nothing more. A chain goes on to its next; otherwise the run stops."""


class MisreadError(ModelDownError):
    """A model's replies do not hold what it was described as giving, so resuming is no mend."""


class ChangedError(StoppedError):
    """A model no longer answers as it did earlier in the run."""


class Reply(NamedTuple):
    """A request's answers, and the name of the model that gave them, if it said."""

    answers: Mapping[str, Answer]
    by: str | None


@dataclass(frozen=True)
class Shared:
    """What every model of a run uses. This sitting began at the entry `since`.

    `names` holds who has answered for each model. `hear` is told of each reply, and replies that
    are kept `aside` only check others, and answer no row.
    """

    ledger: Ledger
    terms: Terms
    budget: Budget
    cache: Cache
    workers: Workers
    watcher: Watcher
    since: int
    names: dict[str, set[str]]
    tickets: Iterator[int] = field(default_factory=itertools.count)
    hear: Callable[[Request, Reply], None] | None = None
    aside: bool = False

    def record(self, done: Iterable[Done], advance: Advance) -> None:
        """Write answers down, with the facts of how each came."""
        entries = []
        for request, answers, facts in done:
            stated = {n: a.model_dump(exclude_defaults=True) for n, a in answers.items()}
            entries.append(
                {
                    "model": request.model,
                    "request": request.id,
                    **({"answers": {}, "check": stated} if self.aside else {"answers": stated}),
                    **{name: fact for name, fact in facts.items() if fact is not None},
                }
            )
            if by := facts.get("answered_by"):
                self.names[request.model].add(by)
            if self.hear is not None:
                self.hear(request, Reply(answers, by))
        if entries:
            self.ledger.append("answer", entries)
            advance(len(entries), self.budget.spent or None)


def within_limits(requests: Iterable[Request], limits: Limits) -> tuple[list[Request], list[Done]]:
    """Split requests to fit a model. Return those to send, and the failures of the others."""
    to_send: list[Request] = []
    over: list[Done] = []
    for request in requests:
        causes = {
            name: limit_passed(limits, question) for name, question in request.questions.items()
        }
        if failures := {name: failed("over_limit", c) for name, c in causes.items() if c}:
            over.append((request, failures, {}))
        names = [name for name in causes if name not in failures]
        size = limits.questions or len(causes)
        if not failures and len(names) <= size:
            to_send.append(request)
            continue
        for start in range(0, len(names), size):
            part = {name: request.questions[name] for name in names[start : start + size]}
            to_send.append(request.model_copy(update={"questions": part}))
    return to_send, over
