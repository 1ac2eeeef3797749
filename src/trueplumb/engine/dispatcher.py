"""Ask a service: many requests at once, each reserved, retried, cached and recorded."""

import heapq
import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from trueplumb.engine.context import Context, known
from trueplumb.engine.money.consent import after_revision
from trueplumb.engine.money.costs import Tariff
from trueplumb.engine.reply import Reply
from trueplumb.engine.retries import Attempts, Health
from trueplumb.engine.samples import bought_before, together
from trueplumb.engine.statuses import Judged, judge
from trueplumb.engine.workers import ID_HEADERS, Posted, Result
from trueplumb.errors import ModelUnavailableError, StoppedError
from trueplumb.models.answers import all_failed, word
from trueplumb.models.remote.usage import Receipt
from trueplumb.phrases import counted, dollars, quoted
from trueplumb.questions import Failure, Request
from trueplumb.spelling import named

# How long a run that is cancelled waits for the replies that it has paid for.
_LAST_REPLIES_SECONDS = 10.0
_POLL_SECONDS = 0.2
_NOTABLE_WAIT = 10.0
_LOST = Posted(None, "its worker died, or never reported", {}, 0.0)


@dataclass
class _Row:
    """`twins` are requests with the same body, which wait for this one's reply.

    `parts` holds the replies so far by their samples' numbers, of which so many are `sound`.
    """

    request: Request
    body: bytes
    key: bytes
    twins: list[Request] = field(default_factory=list)
    parts: dict[int, Reply] = field(default_factory=dict)
    sound: int = 0


@dataclass
class _Call:
    """One of a row's samples, as it was last `sent`, at a `revision` of the service's."""

    row: _Row
    sample: int
    attempts: Attempts = field(default_factory=Attempts)
    sent: bytes = b""
    revision: int = 0


class Dispatcher:
    """The first request goes alone, so a bad key or address costs one request and one message."""

    def __init__(self, name: str, tariff: Tariff, context: Context, requests: Iterable[Request]):
        self._name, self._tariff, self._context = name, tariff, context
        self._service, self._requests = tariff.service, deque(requests)
        self._health = Health(
            name,
            self._service.endpoint,
            context.terms.concurrency,
            trusted=context.again,
            replaceable=context.replaceable,
            works=name in context.working,
        )
        self._open: dict[int, tuple[_Call, int]] = {}
        self._waiting: list[tuple[float, int, _Call]] = []
        self._in_hand: deque[Result] = deque()
        self._by_key: dict[bytes, _Row] = {}
        resumes = self._service.samples > 1 and not context.aside
        self._bought = bought_before(context.ledger, name) if resumes else {}
        self._priced: set[tuple[str | None, str | None]] = set()
        self._alone, self._newest, self._told_until = True, 0, 0.0

    def run(self) -> None:
        """Ask until every request is recorded, the user cancels, or the run must stop."""
        try:
            while self._unfinished() and not self._stopped():
                self._settle(min(self._launch(), _POLL_SECONDS))
            self._take_last_replies(self._settle)
        except OSError:
            # The ledger cannot be written. What is on its way may still fit in the cache.
            self._take_last_replies(self._only_cache)
            raise
        if self._health.stop:
            raise self._health.stop

    def _unfinished(self) -> bool:
        return bool(self._requests or self._open or self._waiting)

    def _stopped(self) -> bool:
        return self._health.stop is not None or self._context.watcher.cancelled

    def _launch(self, landed: int = 0) -> float:
        """Send what may go now, and return how long nothing else is likely to.

        `landed` of the open requests have their replies, which are yet to be read.
        """
        context, health = self._context, self._health
        # Until a reply has shown that the server bills within the bound, one request is at risk.
        unproven = context.budget.ceiling is not None and health.answered_at is None
        limit = 1 if self._alone or unproven else health.limit
        limit += min(landed, limit // 2)
        while len(self._open) < limit and not self._stopped():
            if (now := time.monotonic()) < health.paused_until:
                return health.paused_until - now
            wait = self._waiting[0][0] - now if self._waiting else _POLL_SECONDS
            # A request that waits to be tried again keeps its place, so a sick server gets no more.
            if wait > 0 and (not self._requests or len(self._open) + len(self._waiting) >= limit):
                return wait
            if wait > 0:
                self._take(self._requests.popleft())
                continue
            _, ticket, call = heapq.heappop(self._waiting)
            request, call.revision = call.row.request, self._service.revision
            call.sent = self._tariff.revised(request, call.row.body)
            bound = self._tariff.bound(request, call.sent)
            if (reservation := context.budget.reserve(request, bound)) is None:
                heapq.heappush(self._waiting, (0.0, ticket, call))
                health.stop = None if self._open else self._at_the_ceiling(bound)
                break
            self._newest = next(context.tickets)
            self._open[self._newest] = call, reservation
            context.workers.submit(self._newest, self._name, call.sent)
        return _POLL_SECONDS

    def _take(self, request: Request) -> None:
        """Line a request up, unless it needs no sending."""
        body = self._tariff.body(request)
        if (key := self._tariff.key(request, body)) in self._by_key:
            self._by_key[key].twins.append(request)
        elif self._from_cache(request, key):
            return
        elif self._context.terms.allow(self._tariff):
            self._begin(_Row(request, body, key))
        else:
            self._health.stop = StoppedError(
                f"The cache was to answer for {self._name}, and does not. Sending would be paid "
                f"work, which needs {named('yes', True)}, or {named('max_cost_usd')} and a price."
            )

    def _begin(self, row: _Row) -> None:
        """Line up the samples that the ledger does not hold."""
        if self._context.cache.on:
            self._by_key[row.key] = row
        for sample, entry in self._bought.pop(row.key.hex(), {}).items():
            if reply := self._tariff.read_again(row.request, entry["raw"], entry):
                row.parts[sample], row.sound = reply, row.sound + 1
        missing = [sample for sample in range(self._service.samples) if sample not in row.parts]
        for sample in missing:
            self._wait(_Call(row, sample), 0.0)
        if not missing:
            self._complete(row)

    def _from_cache(self, request: Request, key: bytes) -> bool:
        context = self._context
        if reply := self._tariff.cached(request, context.cache, context.cache_after, key):
            context.record([reply])
        return reply is not None

    def _settle(self, timeout: float) -> None:
        """Take in the replies. Each one's place is filled before it is read, which takes longer."""
        workers = self._context.workers
        self._in_hand += workers.collect(timeout if self._unfinished() else 0)
        while self._in_hand:
            if all(isinstance(own, Posted) and own.status == 200 for _, own in self._in_hand):
                self._launch(len(self._in_hand))
            ticket, result = self._in_hand.popleft()
            if ticket not in self._open:
                continue
            posted = result if isinstance(result, Posted) else _LOST
            if (judged := judge(posted)).meaning == "answer":
                self._answered(ticket, posted, judged.content)
            else:
                self._failed(ticket, posted, judged)
            self._in_hand += workers.collect(0)

    def _answered(self, ticket: int, posted: Posted, content: Any) -> None:
        call, reservation = self._open.pop(ticket)
        request, receipt = call.row.request, self._service.receipt(content)
        facts = self._billed(call, reservation, posted, receipt)
        try:
            if self._revised(call, content, facts):
                return
            answers = self._service.answers(request, content)
        except ModelUnavailableError as error:
            self._health.misread(str(error))
            self._give_up(call, "error", str(error), facts)
            return
        served = receipt.model, receipt.tier
        if served not in self._priced and (rate := self._tariff.rate_of(*served)):
            self._priced.add(served)
            facts["price"] = rate.about
        reply = Reply(request, answers, facts)
        self._finish(call, reply, sound=not reply.errors)
        unread = [a.cause for a in answers.values() if a.failure == "unreadable"]
        self._context.working.add(self._name)
        self._health.answered(unread[0] if len(unread) == len(answers) else None)

    def _billed(
        self, call: _Call, reservation: int, posted: Posted, receipt: Receipt
    ) -> dict[str, Any]:
        """Settle a reply's cost, and return what the ledger is to say of the reply."""
        tariff, budget, request = self._tariff, self._context.budget, call.row.request
        usd, blank = tariff.cost(receipt)
        tariff.allow_for(overlong := tariff.overlong(request, receipt))
        if blank == "no_price" and budget.ceiling is not None:
            self._health.stop = StoppedError(
                f"{self._name} was answered by {quoted(receipt.model)}, which has no price, so the "
                f"ceiling cannot be kept. Add that name to {named('prices', 'FILE')}."
            )
        # What its length explains of the bill must not be allowed for twice.
        bound = tariff.bound(request, call.sent) if overlong else None
        return budget.settle(reservation, usd, bound) | {
            "usd": usd,
            "blank": blank,
            "tokens": receipt.tokens,
            "overlong": overlong or None,
            "tier": receipt.tier,
            "seconds": round(posted.seconds, 6),
            "answered_by": receipt.model,
            "reply_id": word(next(filter(None, map(posted.headers.get, ID_HEADERS)), receipt.id)),
            "raw": posted.text,
        }

    def _revised(self, call: _Call, heard: Any, facts: dict[str, Any]) -> bool:
        """Let the service learn from a reply or a refusal, and send again if it asks to."""
        row, context, before = call.row, self._context, self._service.revision
        if not (why := self._service.revise(row.request, call.revision, heard)):
            return False
        self._retry(call, why, facts, 0.0)
        if self._service.revision > before:
            rows = len(self._requests) + len({id(own.row) for own in self._under_way()})
            unlimited = context.budget.ceiling is None
            cost = after_revision(self._tariff, row.request, row.body, rows) if unlimited else ""
            context.watcher.say(f"{self._name}: {why}.{cost}")
        return True

    def _under_way(self) -> list[_Call]:
        return [*(call for call, _ in self._open.values()), *(own[2] for own in self._waiting)]

    def _failed(self, ticket: int, posted: Posted, judged: Judged) -> None:
        call, reservation = self._open.pop(ticket)
        meaning, _, cause, billable = judged
        facts = self._context.budget.settle(reservation, None if billable else 0.0)
        raw = {"raw": None if posted.status is None else posted.text[:10_000]}
        try:
            if meaning in ("rejected", "forbidden") and self._revised(call, cause, facts):
                return
        except ModelUnavailableError as error:
            self._health.misread(str(error))
            self._give_up(call, "error", str(error), facts | raw)
            return
        wait = self._health.failed(call.attempts, (ticket, self._newest), posted, judged)
        if wait is not None:
            self._retry(call, cause, facts, wait)
        else:
            final = meaning if meaning in ("refused", "over_limit") else "error"
            self._give_up(call, final, cause, facts | raw)

    def _retry(self, call: _Call, cause: str, facts: dict[str, Any], wait: float) -> None:
        entry = {"model": self._name, "request": call.row.request.id, "cause": cause}
        self._context.ledger.append("retry", [entry | known(facts)])
        self._wait(call, wait)
        now = time.monotonic()
        if wait >= _NOTABLE_WAIT and now >= self._told_until and not self._stopped():
            self._told_until = now + wait
            self._context.watcher.say(f"Waiting {wait:,.0f} s, as {self._name} asks ({cause}).")

    def _give_up(self, call: _Call, failure: Failure, cause: str, facts: dict[str, Any]) -> None:
        request = call.row.request
        self._finish(call, Reply(request, all_failed(request, failure, cause), facts), sound=False)
        if failure == "error" and not request.may_fail:
            self._health.count(cause)

    def _finish(self, call: _Call, reply: Reply, *, sound: bool) -> None:
        row, self._alone = call.row, False
        row.parts[call.sample], row.sound = reply, row.sound + sound
        if self._service.samples > 1:
            entry = {"model": self._name, "request": row.request.id}
            of = row.key.hex() if sound and not self._context.aside else None
            facts = known({**reply.facts, "sample": call.sample, "sample_of": of})
            self._context.ledger.append("sample", [entry | facts])
        if len(row.parts) == self._service.samples:
            self._complete(row)

    def _complete(self, row: _Row) -> None:
        parts = [row.parts[sample] for sample in sorted(row.parts)]
        reply, raw, whole = parts[0], parts[0].facts.get("raw"), row.sound == len(parts)
        if len(parts) > 1:
            reply, raw = (
                together(self._service, parts),
                json.dumps([p.facts.get("raw") for p in parts]),
            )
            if not reply.errors and not self._context.aside:
                reply = reply._replace(facts={**reply.facts, "completes": row.key.hex()})
        # The cache first: a reply that a kill keeps out of the ledger is then not bought again.
        if whole:
            self._context.cache.put([(row.key, str(raw), reply.facts.get("reply_id"))])
        self._by_key.pop(row.key, None)
        self._context.record([reply])
        if unserved := [twin for twin in row.twins if not self._from_cache(twin, row.key)]:
            self._begin(_Row(unserved[0], row.body, row.key, twins=unserved[1:]))

    def _wait(self, call: _Call, seconds: float) -> None:
        due = time.monotonic() + seconds if seconds else 0.0
        heapq.heappush(self._waiting, (due, next(self._context.tickets), call))

    def _take_last_replies(self, take: Callable[[float], None]) -> None:
        watcher = self._context.watcher
        if self._open and watcher.cancelled:
            waiting = counted(len(self._open), "open request")
            watcher.say(f"Waiting for {waiting}. Press Ctrl-C again to leave at once.")
        deadline = time.monotonic() + self._service.endpoint.timeout + _LAST_REPLIES_SECONDS
        while self._open and (now := time.monotonic()) < deadline:
            if watcher.cancelled:
                deadline = min(deadline, now + _LAST_REPLIES_SECONDS)
            take(_POLL_SECONDS)

    def _only_cache(self, timeout: float) -> None:
        for ticket, posted in (*self._in_hand, *self._context.workers.collect(timeout)):
            call, _ = self._open.pop(ticket, (None, None))
            whole = self._service.samples == 1 and call and call.revision == self._service.revision
            if call and whole and isinstance(posted, Posted) and judge(posted).meaning == "answer":
                self._context.cache.put([(call.row.key, posted.text, None)])

    def _at_the_ceiling(self, bound: float | None) -> StoppedError:
        budget = self._context.budget
        return StoppedError(
            f"Stopped at the ceiling of {dollars(budget.ceiling or 0)}: {dollars(budget.spent)} is "
            f"spent, and the next request could cost {dollars(budget.needed(self._name, bound))}. "
            f"Resume with a higher {named('max_cost_usd')}, which is for the whole run."
        )
