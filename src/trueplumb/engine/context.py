"""What every model of a run shares while it is asked, and the errors that end the asking."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from trueplumb.engine.cache import Cache
from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Budget
from trueplumb.engine.reply import Reply
from trueplumb.engine.watcher import Advance, Watcher
from trueplumb.engine.workers import Workers
from trueplumb.errors import StoppedError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import failed
from trueplumb.models.protocol import Limits
from trueplumb.questions import Request

# After so many errors in a row, more requests would only fail too.
ERRORS_IN_A_ROW = 8


class ModelDownError(StoppedError):
    """One model can answer nothing more. A chain goes on to its next; otherwise the run stops."""


class MisreadError(ModelDownError):
    """A model's replies do not hold what it was described as giving, so resuming is no mend."""


class ChangedError(StoppedError):
    """A model no longer answers as it did earlier in the run."""


@dataclass(frozen=True)
class Context:
    """One sitting of a run, which began at the entry `since`. The last fields are one job's.

    `advance` and `hear` are told of replies. Those that are kept `aside` only check others, and
    answer no row. Requests that are asked `again` failed in an earlier sitting. The cache's rows
    up to `cache_after` are out of sight. A model that is `replaceable` has a next one in a chain.
    """

    ledger: Ledger
    terms: Terms
    budget: Budget
    cache: Cache
    workers: Workers
    watcher: Watcher
    since: int
    tickets: Iterator[int] = field(default_factory=itertools.count)
    # The models that have answered in some round of this sitting.
    working: set[str] = field(default_factory=set)
    advance: Advance = lambda *_: None
    hear: Callable[[Reply], None] = lambda _: None
    aside: bool = False
    again: bool = False
    cache_after: int = 0
    replaceable: bool = False

    def record(self, replies: Iterable[Reply]) -> None:
        """Write answers down, with the facts of how each came."""
        entries = []
        for reply in replies:
            request, stated = reply.request, reply.stated()
            entry = {"model": request.model, "request": request.id}
            answers = {"answers": {}, "check": stated} if self.aside else {"answers": stated}
            entries.append(entry | answers | known(reply.facts))
            if reply.by:
                self.budget.answered_by[request.model].add(reply.by)
            self.hear(reply)
        if entries:
            self.ledger.append("answer", entries)
            self.advance(len(entries), self.budget.spent or None)


def known(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Return the facts that a ledger's entry is to hold."""
    return {name: fact for name, fact in facts.items() if fact is not None}


def within_limits(requests: Iterable[Request], limits: Limits) -> tuple[list[Request], list[Reply]]:
    """Split requests to fit a model. Return those to send, and the failures of the others."""
    to_send, over = list[Request](), list[Reply]()
    for request in requests:
        causes = {name: limits.passed_by(question) for name, question in request.questions.items()}
        if failures := {name: failed("over_limit", c) for name, c in causes.items() if c}:
            over.append(Reply(request, failures))
        names, size = [n for n in causes if n not in failures], limits.questions or len(causes)
        to_send += (request.only(names[at : at + size]) for at in range(0, len(names), size))
    return to_send, over
