"""The routes that programs may rely on, as docs/api.md lists them."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.sse import EventSourceResponse

from trueplumb import __version__, registry
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import listed, quoted
from trueplumb.runs.history import relied_on
from trueplumb.web import events, guard, models, uploads
from trueplumb.web.jobs import Jobs
from trueplumb.web.results import Summaries, files_of, open_run, page_of, whole_run, zipped
from trueplumb.web.schemas import Fields, Pair, Work, instrument_in, order_options
from trueplumb.web.site import RefusalError, Site

_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}


def api_routes(
    site: Site, summaries: Summaries, jobs: Jobs, closing: Callable[[], bool]
) -> APIRouter:
    """Return the routes that start, follow and fetch runs."""
    routes = APIRouter()

    def started(work: Work) -> Response:
        run, is_new = jobs.start(work)
        return JSONResponse({"run": run}, 201 if is_new else 200)

    @routes.get("/api/health")
    def health() -> Any:
        found: dict[str, Any] = {"format": 1, "version": __version__}
        # A server that only replays has no models, and starts no sandbox.
        if site.replay_only:
            return found | {"replay_only": True, "models": [], "sandbox": None}
        for name in registry.PACKAGES:
            found |= registry.page(name).health(site.served_options(name))
        offered = {"models": models.offered_models(site), "most_bytes": guard.MOST_UPLOADED}
        return found | {"replay_only": False, **offered}

    @routes.post(guard.UPLOAD_ROUTE, status_code=201)
    async def upload(name: str, request: Request) -> Any:
        return {"file": await uploads.keep(site.uploads, name, request.stream())}

    @routes.get("/api/runs")
    def runs() -> Any:
        found = [summaries.summary(bundle).model_dump() for bundle in summaries.bundles()]
        return {"format": 1, "runs": found, "starting": jobs.starting()}

    @routes.post("/api/runs")
    def start(order: Fields) -> Response:
        name, fields = instrument_in(order)
        order_options(name, fields, site)
        _require_allowed(site, name, None)
        return started(Work(kind="run", names=(name,), fields=fields))

    @routes.post("/api/demos/{instrument}")
    def demo(instrument: str) -> Response:
        name, _ = instrument_in({"instrument": instrument})
        return started(Work(kind="demo", names=(name,)))

    @routes.post("/api/comparisons")
    def compare(pair: Pair) -> Response:
        for name in pair.compare:
            whole_run(site.results, name)
        return started(
            Work(kind="compare", names=pair.compare, fields={"tolerance": pair.tolerance})
        )

    @routes.get("/api/runs/{run}")
    def summary(run: str) -> Any:
        bundle = open_run(site.results, run)
        sizes = {name: path.stat().st_size for name, path in files_of(bundle).items()}
        return summaries.summary(bundle).model_dump() | {"files": sizes}

    @routes.get("/api/runs/{run}/events")
    def follow(
        run: str, after: str | None = None, last_event_id: Annotated[str | None, Header()] = None
    ) -> Response:
        bundle = open_run(site.results, run)
        tail = events.Tail(bundle, last_event_id or after)
        if (
            tail.saw_the_end
            and not jobs.is_running(bundle)
            and bundle.ledger().next_seq() <= tail.first
        ):
            # This is the one answer that stops a browser from connecting again.
            return Response(status_code=204)
        sent = events.stream(bundle, tail, jobs, closing)
        return EventSourceResponse(sent, headers={"X-Accel-Buffering": "no"})

    @routes.post("/api/runs/{run}/cancel", status_code=202)
    def cancel(run: str) -> Any:
        if not jobs.is_running(bundle := open_run(site.results, run)):
            raise RefusalError(409, "This run is not running, so there is nothing to cancel.")
        bundle.ask_to_stop()
        return {"run": run}

    @routes.post("/api/runs/{run}/resume")
    def resume(run: str, terms: Fields | None = None) -> Response:
        if jobs.is_running(bundle := open_run(site.results, run)):
            return JSONResponse({"run": run})
        plan = bundle.plan()
        if beyond := models.not_offered(site, Lineup.of(plan)):
            raise RefusalError(
                403,
                f"This run has the model {listed(map(quoted, beyond))}, which this server does not "
                f"offer. Resume it from the command line: trueplumb resume {bundle.name}",
            )
        _require_allowed(site, plan.instrument, plan)
        return started(Work(kind="resume", names=(run,), fields=terms or {}))

    @routes.post("/api/runs/{run}/revise")
    def revise(run: str, changes: Fields) -> Response:
        whole_run(site.results, run)
        return started(Work(kind="revise", names=(run,), fields=changes))

    @routes.get("/api/runs/{run}/zip")
    def whole(run: str) -> Response:
        archive = zipped(open_run(site.results, run))

        def blocks() -> Iterator[bytes]:
            with archive:
                yield from iter(lambda: archive.read(2**20), b"")

        return StreamingResponse(
            blocks(), media_type="application/zip", headers=_saved_as(f"{run}.zip")
        )

    @routes.get("/api/runs/{run}/files/{name:path}")
    def file(run: str, name: str) -> Response:
        if (path := files_of(open_run(site.results, run)).get(name)) is None:
            raise RefusalError(404, f"This run has no file {quoted(name)}.")
        return FileResponse(path, headers=_saved_as(path.name))

    @routes.get("/api/runs/{run}/{download}")
    def derived(run: str, download: str) -> Response:
        if (make := page_of(bundle := open_run(site.results, run)).downloads.get(download)) is None:
            raise RefusalError(422, f"This kind of run has no {quoted(download)}.")
        text = make(relied_on(registry.instrument_of(bundle), bundle).findings.findings)
        return Response(text, media_type="application/json", headers=_saved_as(f"{download}.json"))

    return routes


def _require_allowed(site: Site, name: str, plan: Plan | None) -> None:
    if name in registry.on_the_page() and (
        why := registry.page(name).refusal(site.served_options(name), plan)
    ):
        raise RefusalError(403, why)


def _saved_as(name: str) -> dict[str, str]:
    """A run's files hold users' text, so a browser is to save them, and never to run one."""
    return _INERT | {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
