"""Ask a service: many requests at once, each reserved, retried, cached and recorded."""

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from trueplumb.engine.health import Attempts, Health
from trueplumb.engine.http import Posted
from trueplumb.engine.lanes import Shared
from trueplumb.engine.money.budget import Reservation
from trueplumb.engine.money.consent import allows
from trueplumb.engine.money.pricing import Tariff
from trueplumb.engine.statuses import Judged, judge
from trueplumb.engine.watcher import Advance
from trueplumb.engine.workers import Result
from trueplumb.errors import ModelUnavailableError, StoppedError
from trueplumb.models.answers import failed, word
from trueplumb.phrases import counted, dollars, quoted
from trueplumb.questions import Answer, Failure, Request

_ID_HEADERS = ("x-typesafe-request-id", "x-request-id", "request-id")
# How long a run that is cancelled waits for the replies that it has paid for.
_LAST_REPLIES_SECONDS = 10.0
_LOST = Posted(None, "its worker died, or never reported", {}, 0.0)


@dataclass
class _Call:
    """`twins` are requests with the same body, which wait for this one's reply."""

    request: Request
    body: bytes
    key: bytes
    attempts: Attempts = field(default_factory=Attempts)
    twins: list[Request] = field(default_factory=list)


class CallLane:
    """The first request goes alone, so a bad key or address costs one request and one message."""

    def __init__(
        self, name: str, tariff: Tariff, shared: Shared, advance: Advance, *, trusted: bool
    ) -> None:
        self._name, self._tariff, self._shared, self._advance = name, tariff, shared, advance
        self._service = tariff.service
        self._health = Health(
            name, tariff.service.endpoint, shared.terms.concurrency, trusted=trusted
        )
        self._open: dict[int, tuple[_Call, Reservation]] = {}
        self._waiting: list[tuple[float, int, _Call]] = []
        self._in_hand: deque[Result] = deque()
        self._by_key: dict[bytes, _Call] = {}
        self._priced: set[str | None] = set()
        self._alone, self._more = True, True
        self._newest = 0

    def run(self, requests: Iterable[Request]) -> None:
        """Ask until every request is recorded, the user cancels, or the run must stop."""
        self._requests = iter(requests)
        try:
            while self._unfinished():
                if self._health.stop or self._shared.watcher.cancelled:
                    break
                self._settle(self._launch())
            self._take_last_replies(self._settle)
        except OSError:
            # The ledger cannot be written. What is on its way may still fit in the cache.
            self._take_last_replies(self._only_cache)
            raise
        if self._health.stop:
            raise self._health.stop

    def _unfinished(self) -> bool:
        return bool(self._more or self._open or self._waiting)

    def _launch(self, landed: int = 0) -> float:
        """Send what may go now, and return how long nothing else is likely to.

        `landed` of the open requests have their replies, which are yet to be read.
        """
        shared, health, pace = self._shared, self._health, self._health.pace
        # Until a reply has shown that the server bills within the bound, one request is at risk.
        unproven = shared.budget.ceiling is not None and health.answered_at is None
        limit = 1 if self._alone or unproven else pace.limit
        limit += min(landed, limit // 2)
        while len(self._open) < limit and not (health.stop or shared.watcher.cancelled):
            now = time.monotonic()
            due = bool(self._waiting) and self._waiting[0][0] <= now
            if now < pace.paused_until:
                return min(pace.paused_until - now, 0.2)
            # A request that waits to be tried again keeps its place, so a sick server gets no more.
            if not due and (not self._more or len(self._open) + len(self._waiting) >= limit):
                return min(self._waiting[0][0] - now, 0.2) if self._waiting else 0.2
            call = heapq.heappop(self._waiting)[2] if due else self._next_call()
            if call is None:
                continue
            bound = self._tariff.bound(call.request, call.body)
            if (reservation := shared.budget.reserve(shared.ledger, call.request, bound)) is None:
                self._wait(call, 0.0)
                health.stop = None if self._open else self._at_the_ceiling(bound)
                break
            self._newest = next(shared.tickets)
            self._open[self._newest] = call, reservation
            shared.workers.post(self._newest, self._name, call.body)
        return 0.2

    def _next_call(self) -> _Call | None:
        """Take the next request; None if it needs no sending."""
        if (request := next(self._requests, None)) is None:
            self._more = False
            return None
        body, key = self._tariff.body_and_key(request)
        if key in self._by_key:
            self._by_key[key].twins.append(request)
            return None
        if self._from_cache(request, key):
            return None
        if not allows(self._shared.terms, self._tariff):
            self._health.stop = StoppedError(
                f"The cache was to answer for {self._name}, and does not. Sending would be paid "
                "work, which needs --yes, or --max-cost-usd and a price."
            )
            return None
        call = _Call(request, body, key)
        if self._shared.cache.on:
            self._by_key[key] = call
        return call

    def _from_cache(self, request: Request, key: bytes) -> bool:
        if (found := self._tariff.cached(request, key, self._shared.cache)) is None:
            return False
        kept, answers, receipt = found
        facts = {"answered_by": receipt.model, "reply_id": kept.id or receipt.id}
        facts |= {"cached": kept.day, "blank": "cache_hit", "raw": kept.raw}
        self._shared.record([(request, answers, facts)], self._advance)
        return True

    def _settle(self, timeout: float) -> None:
        """Take in the replies. Each one's place is filled before it is read, which takes longer."""
        workers = self._shared.workers
        self._in_hand += workers.collect(timeout if self._unfinished() else 0)
        while self._in_hand:
            if all(_is_ok(result) for _, result in self._in_hand):
                self._launch(len(self._in_hand))
            ticket, result = self._in_hand.popleft()
            if ticket not in self._open:
                continue
            call, reservation = self._open.pop(ticket)
            posted = result if isinstance(result, Posted) else _LOST
            judged = judge(posted)
            if judged.meaning == "answer":
                self._answered(call, reservation, posted, judged.content)
            else:
                self._failed(ticket, call, reservation, posted, judged)
            self._in_hand += workers.collect(0)

    def _answered(
        self, call: _Call, reservation: Reservation, posted: Posted, content: Any
    ) -> None:
        shared, receipt = self._shared, self._service.receipt(content)
        id_ = word(next(filter(None, map(posted.headers.get, _ID_HEADERS)), None))
        usd, blank = self._tariff.cost(receipt)
        facts = shared.budget.settle(self._name, reservation, usd) | {
            "usd": usd,
            "blank": blank,
            "tokens": receipt.tokens,
            "seconds": round(posted.seconds, 6),
            "answered_by": receipt.model,
            "reply_id": id_ or receipt.id,
            "raw": posted.text,
        }
        if receipt.model not in self._priced and (rate := self._tariff.rate_of(receipt.model)):
            self._priced.add(receipt.model)
            facts["price"] = rate.about
        try:
            answers = self._service.answers(call.request, content)
        except ModelUnavailableError as error:
            self._health.misread(str(error))
            self._give_up(call, "error", str(error), facts)
            return
        # The cache first: a reply that a kill keeps out of the ledger is then not bought again.
        shared.cache.put([(call.key, posted.text, id_)])
        self._finish(call, answers, facts)
        unread = [a.cause for a in answers.values() if a.failure == "unreadable"]
        self._health.answered(unread[0] if len(unread) == len(answers) else None)
        if blank == "no_price" and shared.budget.ceiling is not None:
            self._health.stop = StoppedError(
                f"{self._name} was answered by {quoted(receipt.model)}, which has no price, so the "
                "ceiling cannot be kept. Add that name to --prices FILE."
            )

    def _failed(
        self, ticket: int, call: _Call, reservation: Reservation, posted: Posted, judged: Judged
    ) -> None:
        meaning, cause = judged.meaning, judged.cause
        facts = self._shared.budget.settle(
            self._name, reservation, None if judged.billable else 0.0
        )
        wait = self._health.failed(call.attempts, (ticket, self._newest), posted, judged)
        if wait is not None:
            entry = {"model": self._name, "request": call.request.id, "cause": cause, **facts}
            self._shared.ledger.append("retry", [entry])
            self._wait(call, wait)
        else:
            final = meaning if meaning in ("refused", "over_limit") else "error"
            raw = None if posted.status is None else posted.text[:10_000]
            self._give_up(call, final, cause, facts | {"raw": raw})

    def _give_up(self, call: _Call, failure: Failure, cause: str, facts: dict[str, Any]) -> None:
        self._finish(call, dict.fromkeys(call.request.questions, failed(failure, cause)), facts)
        if failure == "error":
            self._health.count(cause)

    def _finish(self, call: _Call, answers: dict[str, Answer], facts: dict[str, Any]) -> None:
        self._alone = False
        self._by_key.pop(call.key, None)
        self._shared.record([(call.request, answers, facts)], self._advance)
        unserved = [twin for twin in call.twins if not self._from_cache(twin, call.key)]
        if unserved:
            twin = _Call(unserved[0], call.body, call.key, twins=unserved[1:])
            self._by_key[call.key] = twin
            self._wait(twin, 0.0)

    def _wait(self, call: _Call, seconds: float) -> None:
        due = time.monotonic() + seconds if seconds else 0.0
        heapq.heappush(self._waiting, (due, next(self._shared.tickets), call))

    def _take_last_replies(self, take: Callable[[float], None]) -> None:
        if self._open and self._shared.watcher.cancelled:
            waiting = counted(len(self._open), "open request")
            self._shared.watcher.say(f"Waiting for {waiting}. Press Ctrl-C again to leave at once.")
        deadline = time.monotonic() + self._service.endpoint.timeout + _LAST_REPLIES_SECONDS
        while self._open and (now := time.monotonic()) < deadline:
            if self._shared.watcher.cancelled:
                deadline = min(deadline, now + _LAST_REPLIES_SECONDS)
            take(0.2)

    def _only_cache(self, timeout: float) -> None:
        self._in_hand += self._shared.workers.collect(timeout)
        while self._in_hand:
            ticket, posted = self._in_hand.popleft()
            call, _ = self._open.pop(ticket, (None, None))
            if call and isinstance(posted, Posted) and judge(posted).meaning == "answer":
                self._shared.cache.put([(call.key, posted.text, None)])

    def _at_the_ceiling(self, bound: float | None) -> StoppedError:
        budget = self._shared.budget
        needed = budget.needed(self._name, bound)
        return StoppedError(
            f"Stopped at the ceiling of {dollars(budget.ceiling or 0)}: {dollars(budget.spent)} is "
            f"spent, and the next request could cost {dollars(needed)}. Resume with a higher "
            "--max-cost-usd, which is for the whole run."
        )


def _is_ok(result: object) -> bool:
    return isinstance(result, Posted) and result.status == 200
