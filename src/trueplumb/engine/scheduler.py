"""Get a run's requests answered: price them, have them agreed, and take each along its route."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from trueplumb.engine.batches import BatchLane, LocalModel, record_files, recorded_files
from trueplumb.engine.cache import Cache
from trueplumb.engine.calls import CallLane
from trueplumb.engine.lanes import Done, MisreadError, ModelDownError, Reply, Shared, within_limits
from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account, Budget
from trueplumb.engine.money.consent import agreed_terms, require_known_spend
from trueplumb.engine.money.estimate import Estimate, estimate
from trueplumb.engine.money.pricing import Tariff
from trueplumb.engine.rechecks import Rechecks
from trueplumb.engine.results import recorded_card
from trueplumb.engine.standing import SKIPPED, Standing
from trueplumb.engine.watcher import Watcher
from trueplumb.engine.workers import Here, Workers
from trueplumb.errors import CancelledError, ModelUnavailableError, StoppedError, TrueplumbError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models import providers
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.local.sources import Files
from trueplumb.models.protocol import Material, Model, ModelCard
from trueplumb.questions import Request

_Route = tuple[list[Step], list[Request]]
_SHORTEST_STRETCH = 8


class Engine:
    """Estimate, then prepare, then ask. Nothing is written or sent before `ask`.

    `results` is the folder whose cache is used, if any. The answers in a ledger that is not
    `vouched` for are checked however new they claim to be.
    """

    def __init__(
        self,
        lineup: Lineup,
        material: Material,
        terms: Terms,
        watcher: Watcher,
        results: Path | None,
        *,
        vouched: bool = True,
    ) -> None:
        self.terms, self._lineup, self._material, self._watcher = terms, lineup, material, watcher
        self._results = results if terms.cache else None
        self._tariffs: dict[str, Tariff] = {}
        for name, spec in lineup.specs.items():
            if providers.is_service(spec):
                service = providers.open_service(spec, material)
                timeout = terms.timeout or service.endpoint.timeout
                service.endpoint = service.endpoint._replace(timeout=timeout)
                self._tariffs[name] = Tariff(service, terms.prices)
        self._cards: dict[str, ModelCard] = {}
        self._local: dict[str, LocalModel] = {}
        self._unrecorded: dict[str, Files] = {}
        self._vouched, self._rechecks = vouched, dict[str, Rechecks]()
        self._routes: Sequence[_Route] = ()
        self._workers: Workers = Here(watcher.say)
        self._shared: Shared | None = None
        self._since: int | None = None
        self._usd_each = 0.0
        self._down: dict[str, ModelDownError] = {}
        self.idle = True

    def estimates(self, requests: Sequence[Request], ledger: Ledger) -> list[Estimate]:
        """Return what each model would be asked. A later step is taken to get all that is open."""
        sure: dict[str, dict[str, Request]] = {}
        maybe: dict[str, dict[str, Request]] = {}
        for route, own in (routes := self._by_route(requests)):
            since = ledger.next_seq() if self._since is None else self._since
            standing = Standing(ledger, route, own, since)
            earlier: list[Request] = []
            for at, step in enumerate(route):
                pending = [request for part in standing.pending(at) for request in part]
                sure.setdefault(step.model, {}).update({r.id: r for r in pending})
                maybe.setdefault(step.model, {}).update({r.id: r for r in earlier})
                earlier += pending
        with ExitStack() as stack:
            if self._shared is not None:
                cache = self._shared.cache
            else:
                cache = stack.enter_context(
                    closing(Cache(self._results, lambda _: None, read_only=True))
                )
            return [
                estimate(
                    name,
                    self._tariffs.get(name),
                    list((maybe[name] | sure[name]).values()),
                    cache,
                    conditional=bool(maybe[name].keys() - sure[name].keys()),
                    cache_row=checks.cache_row,
                    rechecked=checks.sample_due(ledger, _requests_of(name, routes))
                    if checks.due and name in self._tariffs
                    else (),
                )
                for name in sure
                if sure[name] or maybe[name]
                for checks in [self._checks(name, ledger)]
            ]

    def prepare(
        self,
        estimates: Sequence[Estimate],
        ledger: Ledger,
        cluster: str | None = None,
        ready: Mapping[str, Model] = {},
    ) -> None:
        """Check the keys, the ceiling and the user's consent, and load the models."""
        self._workers = (
            _cluster(cluster, self._watcher)
            if cluster and estimates
            else Here(self._watcher.say, ready)
        )
        self._make_ready(estimates, ledger)

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> bool:
        """Ask whatever the ledger lacks, and say whether there was any."""
        if self._shared is not None:
            agreed = self.terms
            self._make_ready(self.estimates(requests, ledger), ledger)
            if self.terms != agreed:
                self.terms.record(ledger)
        if self.idle:
            return False
        shared, routes, before = self._share(ledger), self._by_route(requests), ledger.next_seq()
        stopped: dict[int, ModelDownError] = {}
        self._routes = routes
        for end in self._stretches(shared, routes):
            for at, (route, own) in enumerate(routes):
                try:
                    if at not in stopped:
                        self._follow(shared, route, own[: end if self._is_paid(route) else None])
                except ModelDownError as error:
                    stopped[at] = error
        if errors := list(stopped.values()):
            kind = (
                MisreadError if all(isinstance(e, MisreadError) for e in errors) else StoppedError
            )
            raise kind(" ".join(dict.fromkeys(map(str, errors))))
        return ledger.next_seq() > before

    def close(self) -> None:
        """Let go of the workers, with their models, and of the cache."""
        if self._shared is not None:
            self._shared.cache.close()
        self._workers.close()
        self._workers, self._shared = Here(self._watcher.say), None

    def _make_ready(self, estimates: Sequence[Estimate], ledger: Ledger) -> None:
        self.idle = not estimates
        if self.idle:
            return
        new, account = (
            [found for found in estimates if found.model not in self._cards],
            Account(ledger),
        )
        for name, _, _, tariff, *_ in new:
            if tariff is not None:
                self._cards[name] = tariff.service.card
                self._workers.connect(name, tariff.service.endpoint)
                for model in account.answered_by[name]:
                    tariff.rate_of(model)
        if self.terms.max_cost_usd is not None:
            require_known_spend(account, self._tariffs)
        self.terms = agreed_terms(self.terms, estimates, account, self._watcher)
        for found in new:
            if found.tariff is None:
                self._load(found.model, ledger)
        each = [(found.usd or 0.0) / found.requests for found in estimates if found.paid]
        self._usd_each = sum(each) if len(estimates) > 1 else 0.0

    def _share(self, ledger: Ledger) -> Shared:
        if self._shared is None:
            account, self._since = Account(ledger), ledger.next_seq()
            self._shared = Shared(
                ledger,
                self.terms,
                Budget(account, self.terms.max_cost_usd),
                Cache(self._results, self._watcher.say),
                self._workers,
                self._watcher,
                self._since,
                account.answered_by,
            )
        return replace(self._shared, terms=self.terms)

    def _checks(self, name: str, ledger: Ledger) -> Rechecks:
        if name not in self._rechecks:
            # The user's own code can change through a file or a variable that no digest covers.
            vouched = self._vouched and self._lineup.specs[name].provider != "python"
            self._rechecks[name] = Rechecks(name, ledger, vouched=vouched)
        return self._rechecks[name]

    def _by_route(self, requests: Sequence[Request]) -> list[_Route]:
        grouped: dict[str, list[Request]] = {}
        for request in requests:
            grouped.setdefault(request.model, []).append(request)
        return [(self._lineup.routes[name], own) for name, own in grouped.items()]

    def _is_paid(self, route: Sequence[Step]) -> bool:
        return any(self._tariffs[s.model].paid for s in route if s.model in self._tariffs)

    def _stretches(self, shared: Shared, routes: Sequence[_Route]) -> Iterator[int | None]:
        """Yield how far every route is to go before any goes further; None for all the way.

        Each stretch takes about half of the money left, so that models which share a ceiling stop
        at nearly the same row, and a router's second step is not left with nothing.
        """
        budget, paid = shared.budget, [route for route in routes if self._is_paid(route[0])]
        if budget.ceiling is not None and self._usd_each:
            end = min(
                Standing(shared.ledger, route, own).finished() // max(len(r.questions) for r in own)
                for route, own in paid
            )
            while True:
                affordable = (budget.ceiling - budget.spent) / self._usd_each
                end += max(int(affordable / 2), _SHORTEST_STRETCH)
                if end >= max(len(own) for _, own in paid):
                    break
                yield end
        yield None

    def _load(self, name: str, ledger: Ledger) -> None:
        spec, before = self._lineup.specs[name], recorded_card(ledger, name)
        if before is not None and "revision" in before.details and spec.provider in ("hf", "laya"):
            pinned = spec.options | {"revision": before.details["revision"]}
            spec = spec.model_copy(update={"options": pinned})
        loaded = self._workers.load(spec, self._material, recorded_files(ledger, name))
        self._cards[name], self._unrecorded[name] = card, _ = loaded
        self._local[name] = LocalModel(spec, loaded)
        if before is not None and before.version != card.version:
            raise ModelUnavailableError(
                f"{name} has changed since this run began: it was {before.version}, and is now "
                f"{card.version}. Put it back as it was, or start a new run."
            )

    def _follow(self, shared: Shared, route: Sequence[Step], requests: Sequence[Request]) -> None:
        def pending(step: int) -> tuple[list[Request], list[Request]]:
            return Standing(shared.ledger, route, requests, self._since or 0).pending(step)

        for at, step in enumerate(route):
            new, failed_before = pending(at)
            try:
                self._ask_one(shared, step.model, new)
            except ModelDownError as error:
                # A router whose first model is down would send everything to its dearer second.
                if at + 1 == len(route) or step.threshold is not None:
                    raise
                self._watcher.say(f"{error} Going on with {route[at + 1].model}.")
                skipped = failed("error", SKIPPED)
                done: list[Done] = [
                    (r, dict.fromkeys(r.questions, skipped), {}) for r in pending(at)[0]
                ]
                shared.record(done, lambda *_: None)
                continue
            try:
                self._ask_one(shared, step.model, failed_before, again=True)
            except ModelDownError as error:
                # These rows may fail for reasons of their own, which must not hold the others up.
                self._watcher.say(f"{error} The rows that failed before are left as they are.")

    def _ask_one(
        self, shared: Shared, name: str, requests: Sequence[Request], *, again: bool = False
    ) -> None:
        if not requests:
            return
        if name in self._down:
            raise self._down[name]
        try:
            self._run_lane(shared, name, requests, again=again)
        except ModelDownError as error:
            self._down |= {} if again else {name: error}
            raise
        if self._watcher.cancelled:
            raise CancelledError("Stopped.")

    def _run_lane(
        self, shared: Shared, name: str, requests: Sequence[Request], *, again: bool
    ) -> None:
        checks, known = self._checks(name, shared.ledger), _requests_of(name, self._routes)
        if checks.cache_row is None and shared.cache.on:
            checks.cache_row = shared.cache.newest()
        to_send, over = within_limits(requests, self._cards[name].limits)
        send = partial(self._send, name, again=again)
        if self._lineup.specs[name].provider in providers.FIXED:
            send(shared, to_send, "Asking", over)
            return
        checks.before(shared, known, send)
        model = (self._tariffs.get(name) or self._local[name]).model_key
        stored = partial(self._stored, name, shared.cache)
        with checks.cache(shared, to_send if shared.cache.on else (), model, stored, send) as asked:
            rest = [request for request in to_send if id(request) not in asked]
            if rest or over:
                send(shared, rest, "Asking", over)
        if not self._watcher.cancelled:
            checks.after(shared, known, send)

    def _stored(self, name: str, cache: Cache, request: Request) -> tuple[bytes, Reply] | None:
        if (tariff := self._tariffs.get(name)) is None:
            kept = self._local[name].cached(request, cache)
            return kept and (self._local[name].key(request), Reply(kept[0], None))
        key = tariff.body_and_key(request)[1]
        found = tariff.cached(request, key, cache)
        return found and (key, Reply(found.answers, found.receipt.model))

    def _send(
        self,
        name: str,
        shared: Shared,
        requests: Sequence[Request],
        doing: str,
        over: Sequence[Done] = (),
        *,
        again: bool,
    ) -> None:
        card, tariff = self._cards[name], self._tariffs.get(name)
        if tariff is not None:
            card.details |= {"endpoint": tariff.service.endpoint.url, "local": tariff.local}
            card.details["asked"] = tariff.service.asked
        stage = {"stage": "model", "model": name, "card": card.model_dump(mode="json")}
        total, now = len(requests) + len(over), datetime.now(UTC)
        when = {"day": now.date().isoformat(), "sitting": shared.since}
        # A check that is cut short must leave the next sitting as due as this one.
        if not (checks := self._rechecks[name]).due:
            when |= {"time": int(now.timestamp()), "cache_row": checks.cache_row}
        record_files(shared.ledger, name, self._unrecorded.pop(name, {}))
        shared.ledger.append("stage", [stage | when | {"requests": total}])
        with self._watcher.progress(f"{doing} {card.title}", total) as advance:
            shared.record(over, advance)
            if tariff is not None:
                CallLane(name, tariff, shared, advance, trusted=again).run(requests)
            else:
                BatchLane(self._local[name], shared, advance).run(requests)


def _requests_of(name: str, routes: Sequence[_Route]) -> dict[str, Request]:
    return {r.id: r for route, own in routes if any(s.model == name for s in route) for r in own}


def _cluster(address: str, watcher: Watcher) -> Workers:
    try:
        from trueplumb.engine.cluster import Cluster
    except ImportError:
        raise TrueplumbError(
            "--cluster needs trueplumb's `cluster` extra. In the clone, run: "
            "pip install '.[cluster]'"
        ) from None
    return Cluster(address, watcher.say)
