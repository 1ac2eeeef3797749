"""The routes that only the page uses. They may change with it."""

import dataclasses
import inspect
import threading
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError, create_model

from trueplumb import registry
from trueplumb.evidence.bundle import Bundle
from trueplumb.phrases import quoted
from trueplumb.runs import history
from trueplumb.web.preview import preview, what_is_left
from trueplumb.web.results import (
    Stamp,
    Summaries,
    is_within,
    open_run,
    page_of,
    stamp_of,
    whole_run,
)
from trueplumb.web.schemas import Fields, form_of
from trueplumb.web.site import RefusalError, Site

_Opened = TypeVar("_Opened")
_RUNS_KEPT_OPEN = 3


def plain(value: Any) -> Any:
    """Turn a report's sections and plots into JSON, each with its `kind`."""
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__} | plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def view_routes(site: Site, summaries: Summaries) -> APIRouter:
    """Return the routes that describe the forms, preview a run, look into one and add to it."""
    routes, reading, opening = APIRouter(prefix="/api/page"), threading.Lock(), threading.Lock()

    @lru_cache(_RUNS_KEPT_OPEN)
    def made(make: Callable[[Bundle], Any], run: str, _: Stamp) -> Any:
        history.finished_findings(bundle := whole_run(site.results, run), checked=False)
        return make(bundle)

    class OpenRun:
        results = site.results

        def __init__(self, bundle: Bundle) -> None:
            self.bundle = bundle

        def kept(self, make: Callable[[Bundle], _Opened]) -> _Opened:
            with opening:
                opened: _Opened = made(make, self.bundle.name, stamp_of(self.bundle))
            return opened

        def others(self) -> list[tuple[Bundle, bool]]:
            name = self.bundle.record().instrument
            return [
                (other, summaries.summary(other).status != "unreadable")
                for other in summaries.bundles()
                if other != self.bundle and history.instrument_name(other) == name
            ]

        def may_open(self, path: Path) -> bool:
            return is_within(path, site.results)

    @routes.get("/instruments")
    def instruments() -> Any:
        return [form_of(name) for name in registry.on_the_page()]

    @routes.post("/preview")
    def look(order: Fields) -> Any:
        with reading:
            return preview(order, site)

    @routes.post("/runs/{run}/estimate")
    def estimate(run: str) -> Any:
        with reading:
            return what_is_left(open_run(site.results, run))

    @routes.get("/runs/{run}/report")
    def report(run: str) -> Any:
        instrument = registry.instrument_of(bundle := whole_run(site.results, run))
        document = history.reopened(instrument, bundle, checked=False).document
        return dict(plain(document), doubts=history.doubts_about(instrument, bundle, changed=[]))

    @routes.get("/runs/{run}/{name}")
    def view(run: str, name: str, request: Request) -> Any:
        bundle = open_run(site.results, run)
        # The summary is kept, so that only a run that has changed is hashed again.
        if summaries.summary(bundle).status == "unreadable":
            bundle.require_whole()
        if (show := page_of(bundle).views.get(name)) is None:
            raise RefusalError(404, f"This run has no view {quoted(name)}.")
        return plain(show(OpenRun(bundle), **_arguments(show, dict(request.query_params))))

    @routes.post("/runs/{run}/{name}")
    def act(run: str, name: str, fields: Fields) -> Any:
        bundle = open_run(site.results, run)
        if (action := page_of(bundle).actions.get(name)) is None:
            raise RefusalError(404, f"This run has no action {quoted(name)}.")
        return plain(action(bundle, **_arguments(action, fields)))

    return routes


def _arguments(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(_query_of(function).model_validate(given))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


@cache
def _query_of(view: Callable[..., Any]) -> type[BaseModel]:
    """Make a model of the parameters of a view or an action, after the run."""
    _, *wanted = inspect.signature(view).parameters.values()
    fields: dict[str, Any] = {
        own.name: (own.annotation, ... if own.default is own.empty else own.default)
        for own in wanted
    }
    return create_model("Query", __config__={"allow_inf_nan": False}, **fields)
