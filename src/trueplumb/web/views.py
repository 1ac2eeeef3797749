"""The routes that only the page uses. They may change with it."""

import dataclasses
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query

from trueplumb.calibration.explorer import Explorer as Rows
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.identity.store import RULINGS_FILE, Store
from trueplumb.identity.timeline import timeline
from trueplumb.judge.exploring import Explorer as Conversations
from trueplumb.phrases import listed
from trueplumb.runs.history import doubts_about, finished_findings, reopened
from trueplumb.stress import instrument as stress
from trueplumb.web.results import Shelf, Stamp, is_within, open_run, stamp_of, whole_run
from trueplumb.web.site import Site

Start = Annotated[int, Query(ge=0)]
Cost = Annotated[float, Query(allow_inf_nan=False)]
_Opened = TypeVar("_Opened")
_MOST_PAIRS, _RUNS_KEPT_OPEN = 100, 3


def plain(value: Any) -> Any:
    """Turn a report's sections and plots into JSON, each with its `kind`."""
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__} | plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def view_routes(site: Site, shelf: Shelf) -> APIRouter:
    """Return the routes that lay a finished run out, and look into it."""
    routes, opening = APIRouter(prefix="/api/page/runs/{run}"), threading.Lock()

    @lru_cache(_RUNS_KEPT_OPEN)
    def kept(make: Callable[[Bundle], Any], run: str, _: Stamp) -> Any:
        finished_findings(bundle := whole_run(site.results, run))
        return make(bundle)

    def opened(run: str, instrument: str, make: Callable[[Bundle], _Opened]) -> _Opened:
        bundle = open_run(site.results, run)
        if bundle.record().instrument != instrument:
            raise UsageError(f"{run} is no {instrument} run.")
        with opening:
            found: _Opened = kept(make, run, stamp_of(bundle))
        return found

    @routes.get("/report")
    def report(run: str) -> Any:
        document = reopened(bundle := whole_run(site.results, run)).document
        return dict(plain(document), doubts=doubts_about(bundle))

    @routes.get("/scopes")
    def scopes(run: str) -> Any:
        return plain(opened(run, "calibration", _rows).overview())

    @routes.get("/rows")
    def rows(run: str, scope: int, bin: int, start: Start = 0) -> Any:
        return opened(run, "calibration", _rows).rows_in(scope, bin, start)

    @routes.get("/cuts")
    def cuts(
        run: str,
        scope: int,
        escalation_cost: Cost,
        error_cost: Cost | None = None,
        cut: Annotated[float | None, Query(ge=0, le=1)] = None,
    ) -> Any:
        return opened(run, "calibration", _rows).cuts(scope, escalation_cost, error_cost, cut)

    @routes.get("/pairs")
    def pairs(run: str, finding: Start) -> Any:
        derived = opened(run, "stress", _with_more_pairs)
        saved = finished_findings(open_run(site.results, run)).findings[finding : finding + 1]
        for own in derived:
            # An older release put the same case in other words.
            if saved and (own.id, own.scope, own.details.get("worst")) == (
                saved[0].id,
                saved[0].scope,
                saved[0].details.get("worst"),
            ):
                return {"items": own.details.get("witnesses", []), "most": _MOST_PAIRS}
        raise InputError(
            f"This finding does not follow from the answers. See: trueplumb verify {run}"
        )

    @routes.get("/conversations")
    def conversations(
        run: str, check: str | None = None, verdict: str | None = None, start: Start = 0
    ) -> Any:
        return opened(run, "judge", Conversations).conversations(check, verdict, start)

    @routes.get("/rulings")
    def rulings(run: str) -> Any:
        bundle, store = whole_run(site.results, run), Store(site.results / RULINGS_FILE)
        own = {f.scope["route"] for f in finished_findings(bundle).findings if f.id == "identity"}
        found = [b for b in shelf.bundles() if b.name != run and _is_of_identity(b)]
        damaged = [b.name for b in found if shelf.summary(b).status == "unreadable"]
        whole = (b for b in (*found, bundle) if b.name not in damaged)
        runs = [(b.name, findings.findings) for b in whole if (findings := b.findings())]
        entries, problems = [], [f"Left out, as changed since: {listed(damaged)}."] * bool(damaged)
        try:
            if all(is_within(path, site.results) for path in (store.path, store.head_path)):
                entries = store.entries()
        except InputError as error:
            problems.append(str(error))
        return {"rulings": timeline(runs, entries, own), "problem": " ".join(problems)}

    return routes


def _is_of_identity(bundle: Bundle) -> bool:
    with suppress(InputError, OSError):
        return bundle.record().instrument == "identity"
    return False


def _rows(bundle: Bundle) -> Rows:
    return Rows(bundle.plan(), bundle.ledger(), finished_findings(bundle).findings)


def _with_more_pairs(bundle: Bundle) -> list[Finding]:
    return stress.derive(bundle.plan(), bundle.ledger(), pairs=_MOST_PAIRS)
