"""Get a run's requests answered: price them, have them agreed, and take each along its route."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from trueplumb.engine.batches import BatchLane
from trueplumb.engine.budget import Budget
from trueplumb.engine.cache import Cache
from trueplumb.engine.calls import CallLane
from trueplumb.engine.consent import agreed_terms
from trueplumb.engine.estimate import Estimate, estimate
from trueplumb.engine.lanes import Done, ModelDownError, Shared, within_limits
from trueplumb.engine.recorded import recorded_card
from trueplumb.engine.standing import Standing
from trueplumb.engine.tariff import Tariff
from trueplumb.engine.terms import Terms
from trueplumb.engine.watching import Watcher
from trueplumb.engine.workers import Here, Workers
from trueplumb.errors import CancelledError, ModelUnavailableError, StoppedError, TrueplumbError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models import providers
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.protocol import Material, Model, ModelCard
from trueplumb.questions import Request


class Engine:
    """Estimate, then prepare, then ask. Nothing is written or sent before `ask`.

    `results` is the folder whose cache is used, if any.
    """

    def __init__(
        self,
        lineup: Lineup,
        material: Material,
        terms: Terms,
        watcher: Watcher,
        results: Path | None,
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
        self._workers: Workers = Here(watcher.say)
        self._shared: Shared | None = None
        self._since, self.idle = 0, True

    def estimates(self, requests: Sequence[Request], ledger: Ledger) -> list[Estimate]:
        """Return what each model would be asked. A later step is taken to get all that is open."""
        sure: dict[str, dict[str, Request]] = {}
        maybe: dict[str, dict[str, Request]] = {}
        for route, own in self._by_route(requests):
            standing = Standing(ledger, route, own, ledger.next_seq())
            earlier: list[Request] = []
            for at, step in enumerate(route):
                pending = standing.pending(at)
                sure.setdefault(step.model, {}).update({r.id: r for r in pending})
                maybe.setdefault(step.model, {}).update({r.id: r for r in earlier})
                earlier += pending
        cache = Cache(self._results, lambda _: None, read_only=True)
        try:
            return [
                estimate(
                    name,
                    self._tariffs.get(name),
                    list((maybe[name] | sure[name]).values()),
                    cache,
                    conditional=bool(maybe[name].keys() - sure[name].keys()),
                )
                for name in sure
                if sure[name] or maybe[name]
            ]
        finally:
            cache.close()

    def prepare(
        self,
        estimates: Sequence[Estimate],
        ledger: Ledger,
        cluster: str | None = None,
        ready: Mapping[str, Model] = {},
    ) -> None:
        """Check the keys, the ceiling and the user's consent, and load the models."""
        self.idle = not estimates
        self._workers = (
            _cluster(cluster, self._watcher)
            if cluster and estimates
            else Here(self._watcher.say, ready)
        )
        for found in estimates:
            if found.tariff is not None:
                self._cards[found.model] = found.tariff.service.card
                self._workers.connect(found.model, found.tariff.service.endpoint)
        self.terms = agreed_terms(self.terms, estimates, ledger, self._watcher)
        for found in estimates:
            if found.tariff is None:
                self._load(found.model, recorded_card(ledger, found.model))

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> bool:
        """Ask whatever the ledger lacks, and say whether there was any."""
        if self.idle:
            return False
        if self._shared is None:
            budget, cache = (
                Budget(ledger, self.terms.max_cost_usd),
                Cache(self._results, self._watcher.say),
            )
            self._shared = Shared(ledger, self.terms, budget, cache, self._workers, self._watcher)
            self._since = ledger.next_seq()
        before, down = ledger.next_seq(), []
        for route, own in self._by_route(requests):
            try:
                self._follow(self._shared, route, own)
            except ModelDownError as error:
                down.append(str(error))
        if down:
            raise StoppedError(" ".join(dict.fromkeys(down)))
        return ledger.next_seq() > before

    def close(self) -> None:
        """Let go of the workers, with their models, and of the cache."""
        if self._shared is not None:
            self._shared.cache.close()
        self._workers.close()
        self._workers, self._shared = Here(self._watcher.say), None

    def _by_route(self, requests: Sequence[Request]) -> list[tuple[list[Step], list[Request]]]:
        grouped = groupby(requests, lambda request: request.model)
        return [(self._lineup.routes[name], list(own)) for name, own in grouped]

    def _load(self, name: str, before: ModelCard | None) -> None:
        spec = self._lineup.specs[name]
        if before is not None and "revision" in before.details and spec.provider in ("hf", "laya"):
            pinned = spec.options | {"revision": before.details["revision"]}
            spec = spec.model_copy(update={"options": pinned})
        self._cards[name] = card = self._workers.load(spec, self._material)
        if before is not None and before.version != card.version:
            raise ModelUnavailableError(
                f"{name} has changed since this run began: it was {before.version}, and is now "
                f"{card.version}. Put it back as it was, or start a new run."
            )

    def _follow(self, shared: Shared, route: Sequence[Step], requests: Sequence[Request]) -> None:
        def pending(step: int) -> list[Request]:
            return Standing(shared.ledger, route, requests, self._since).pending(step)

        for at, step in enumerate(route):
            try:
                if own := pending(at):
                    self._ask_one(shared, step.model, own)
            except ModelDownError as error:
                # A router whose first model is down would send everything to its dearer second.
                if at + 1 == len(route) or step.threshold is not None:
                    raise
                self._watcher.say(f"{error} Going on with {route[at + 1].model}.")
                skipped = failed("error", "not asked, since the model was failing")
                done: list[Done] = [
                    (r, dict.fromkeys(r.questions, skipped), {}) for r in pending(at)
                ]
                shared.record(done, lambda *_: None)
            if self._watcher.cancelled:
                raise CancelledError("Stopped.")

    def _ask_one(self, shared: Shared, name: str, requests: Sequence[Request]) -> None:
        card, tariff = self._cards[name], self._tariffs.get(name)
        if tariff is not None:
            card.details |= {"endpoint": tariff.service.endpoint.url, "local": tariff.local}
            card.details["asked"] = tariff.service.asked
        shared.ledger.append(
            "stage", [{"stage": "model", "model": name, "card": card.model_dump(mode="json")}]
        )
        to_send, over = within_limits(requests, card.limits)
        with self._watcher.progress(f"Asking {card.title}", len(to_send) + len(over)) as advance:
            shared.record(over, advance)
            if tariff is not None:
                CallLane(name, tariff, shared, advance).run(to_send)
            else:
                BatchLane(self._lineup.specs[name], card, shared, advance).run(to_send)


def _cluster(address: str, watcher: Watcher) -> Workers:
    try:
        from trueplumb.engine.cluster import Cluster
    except ImportError:
        raise TrueplumbError(
            "--cluster needs trueplumb's `cluster` extra. In the clone, run: "
            "pip install '.[cluster]'"
        ) from None
    return Cluster(address, watcher.say)
