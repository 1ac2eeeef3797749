"""Get a run's requests answered: price them, have them agreed, and take each along its route."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from trueplumb.engine.batches import LocalModel
from trueplumb.engine.cache import Cache
from trueplumb.engine.context import Context, MisreadError, ModelDownError
from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account, Budget
from trueplumb.engine.money.consent import agreed_terms
from trueplumb.engine.money.costs import Tariff
from trueplumb.engine.money.estimate import Estimate, estimate
from trueplumb.engine.progress import SKIPPED, Progress
from trueplumb.engine.rechecks import CheckedModel
from trueplumb.engine.reply import Reply
from trueplumb.engine.watcher import Watcher
from trueplumb.engine.workers import Workers
from trueplumb.errors import StoppedError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models import providers
from trueplumb.models.answers import all_failed
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.protocol import Material, Model
from trueplumb.questions import Request
from trueplumb.spelling import named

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
        self._results, self._vouched = results if terms.cache else None, vouched
        self._tariffs = {
            name: Tariff(providers.open_service(spec, material), terms.prices, terms.timeout)
            for name, spec in lineup.specs.items()
            if providers.is_service(spec)
        }
        self._ready: dict[str, Tariff | LocalModel] = {}
        self._checked: dict[str, CheckedModel] = {}
        self._down: dict[str, ModelDownError] = {}
        self._estimates: Sequence[Estimate] = ()
        self._workers = Workers(watcher.say)
        self._context: Context | None = None

    def estimates(self, requests: Sequence[Request], ledger: Ledger) -> list[Estimate]:
        """Return what each model would be asked. A later step is taken to get all that is open."""
        sure, maybe = (defaultdict[str, dict[str, Request]](dict) for _ in range(2))
        since = self._context.since if self._context else ledger.next_seq()
        for route, own in (routes := self._by_route(requests)):
            progress, earlier = Progress(ledger, route, own, since), dict[str, Request]()
            for at, step in enumerate(route):
                pending = {request.id: request for part in progress.pending(at) for request in part}
                sure[step.model] |= pending
                maybe[step.model] |= earlier
                earlier |= pending
        estimates = []
        with (
            nullcontext(self._context.cache)
            if self._context
            else closing(Cache(self._results, lambda _: None, read_only=True))
        ) as cache:
            for name in filter(lambda name: sure[name] or maybe[name], sure):
                asked = list((maybe[name] | sure[name]).values())
                share = Estimate(name, len(asked), conditional=len(asked) > len(sure[name]))
                if tariff := self._tariffs.get(name):
                    checks = self._checks(name, ledger, routes)
                    due = checks.sample_due(ledger)
                    share = estimate(share, tariff, asked, cache, checks.cache_row, due)
                estimates.append(share)
        return estimates

    def prepare(
        self,
        estimates: Sequence[Estimate],
        ledger: Ledger,
        cluster: str | None = None,
        ready: Mapping[str, Model] = {},
    ) -> None:
        """Check the keys, the ceiling and the user's consent, and load the models."""
        self._workers = Workers(self._watcher.say, ready)
        if cluster and estimates:
            try:
                from trueplumb.engine.cluster import Cluster
            except ImportError:
                raise providers.needs_extra(named("cluster"), "cluster") from None
            self._workers = Cluster(cluster, self._watcher.say)
        self._make_ready(estimates, ledger)

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> bool:
        """Ask whatever the ledger lacks, and say whether there was any."""
        if self._context:
            self._make_ready(self.estimates(requests, ledger), ledger)
            if self.terms != self._context.terms:
                self.terms.record(ledger)
                self._context = replace(self._context, terms=self.terms)
        if not self._estimates:
            return False
        routes, before = self._by_route(requests), ledger.next_seq()
        context = self._context = self._context or Context(
            ledger,
            self.terms,
            Budget(ledger, self.terms.max_cost_usd),
            Cache(self._results, self._watcher.say),
            self._workers,
            self._watcher,
            since=before,
        )
        for name in self._ready:
            self._checks(name, ledger, routes)
        stopped: dict[int, ModelDownError] = {}
        for end in self._stretches(context, routes):
            for at, (route, own) in enumerate(routes):
                try:
                    if at not in stopped:
                        self._follow(context, route, own[: end if self._is_paid(route) else None])
                except ModelDownError as error:
                    stopped[at] = error
        if errors := stopped.values():
            misread = all(isinstance(error, MisreadError) for error in errors)
            causes = " ".join(dict.fromkeys(map(str, errors)))
            raise MisreadError(causes) if misread else StoppedError(causes)
        return ledger.next_seq() > before

    def close(self) -> None:
        """Let go of the workers, with their models, and of the cache."""
        if self._context:
            self._context.cache.close()
        self._workers.close()
        self._workers, self._context = Workers(self._watcher.say), None

    def _make_ready(self, estimates: Sequence[Estimate], ledger: Ledger) -> None:
        self._estimates = estimates
        if not estimates:
            return
        account = Account(ledger)
        for name in (share.model for share in estimates if share.model not in self._ready):
            if tariff := self._tariffs.get(name):
                self._ready[name] = tariff
                self._workers.connect(name, tariff.service.endpoint)
                for model in account.answered_by[name]:
                    tariff.rate_of(model)
                tariff.allow_for(account.overlong[name])
        self.terms = agreed_terms(self.terms, estimates, account, self._tariffs, self._watcher)
        for name in (share.model for share in estimates if share.model not in self._ready):
            spec = self._lineup.specs[name]
            self._ready[name] = LocalModel(spec, self._material, ledger, self._workers)

    def _checks(self, name: str, ledger: Ledger, routes: Sequence[_Route]) -> CheckedModel:
        """Return a model's checks, which may draw on every request that can come to it."""
        if name not in self._checked:
            # The user's own code can change through a file or a variable that no digest covers.
            vouched = self._vouched and self._lineup.specs[name].provider != "python"
            model = self._tariffs.get(name) or self._ready[name]
            self._checked[name] = CheckedModel(name, model, ledger, vouched=vouched)
        passing = (own for route, own in routes if any(step.model == name for step in route))
        self._checked[name].requests = {request.id: request for own in passing for request in own}
        return self._checked[name]

    def _by_route(self, requests: Sequence[Request]) -> list[_Route]:
        grouped = defaultdict(list)
        for request in requests:
            grouped[request.model].append(request)
        return [(self._lineup.routes[name], own) for name, own in grouped.items()]

    def _is_paid(self, route: Sequence[Step]) -> bool:
        return any(self._tariffs[s.model].paid for s in route if s.model in self._tariffs)

    def _stretches(self, context: Context, routes: Sequence[_Route]) -> Iterator[int | None]:
        """Yield how far every route is to go before any goes further; None for all the way.

        Each stretch takes about half of the money left, so that models which share a ceiling stop
        at nearly the same row, and a router's second step is not left with nothing.
        """
        ledger, budget = context.ledger, context.budget
        usd_each = sum(share.usd_a_row for share in self._estimates if share.paid)
        if budget.ceiling is not None and usd_each and len(self._estimates) > 1:
            paid = [(route, own) for route, own in routes if self._is_paid(route)]
            end = min(
                Progress(ledger, route, own).finished() // max(len(r.questions) for r in own)
                for route, own in paid
            )
            while True:
                end += max(int((budget.ceiling - budget.spent) / usd_each / 2), _SHORTEST_STRETCH)
                if end >= max(len(own) for _, own in paid):
                    break
                yield end
        yield None

    def _follow(self, context: Context, route: Sequence[Step], requests: Sequence[Request]) -> None:
        progress = partial(Progress, context.ledger, route, requests, context.since)
        for at, step in enumerate(route):
            new, failed_before = progress().pending(at)
            # A router whose first model is down would send everything to its dearer second.
            replaceable = at + 1 < len(route) and step.threshold is None
            try:
                self._ask(replace(context, replaceable=replaceable), step.model, new)
            except ModelDownError as error:
                self._down[step.model] = error
                if not replaceable:
                    raise
                self._watcher.say(f"{error} Going on with {route[at + 1].model}.")
                left, _ = progress().pending(at)
                context.record(Reply(r, all_failed(r, "error", SKIPPED)) for r in left)
                continue
            try:
                self._ask(replace(context, again=True), step.model, failed_before)
            except ModelDownError as error:
                # These rows may fail for reasons of their own, which must not hold the others up.
                self._watcher.say(f"{error} The rows that failed before are left as they are.")

    def _ask(self, context: Context, name: str, requests: Sequence[Request]) -> None:
        if not requests:
            return
        if name in self._down:
            raise self._down[name]
        can_change = self._lineup.specs[name].provider not in providers.FIXED
        self._checked[name].ask(context, requests, can_change=can_change)
