"""The routes that programs may rely on, as docs/page.md lists them."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, Header, Request, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse

from trueplumb.calibration import policy_of
from trueplumb.phrases import quoted
from trueplumb.runs.history import relied_on
from trueplumb.web import events, offer, schemas, uploads
from trueplumb.web.guard import UPLOAD_ROUTE
from trueplumb.web.jobs import Jobs
from trueplumb.web.results import Shelf, files_of, open_run, whole_run, zipped
from trueplumb.web.site import RefusalError, Site

_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}


def api_routes(site: Site, shelf: Shelf, jobs: Jobs, closing: Callable[[], bool]) -> APIRouter:
    """Return the routes that start, follow and fetch runs."""
    routes = APIRouter()

    def started(work: schemas.Work) -> Response:
        run, is_new = jobs.start(work)
        return JSONResponse({"run": run}, 201 if is_new else 200)

    @routes.get("/api/health")
    def health() -> Any:
        return offer.health(site)

    @routes.post(UPLOAD_ROUTE, status_code=201)
    async def upload(name: str, request: Request) -> Any:
        return {"file": await uploads.keep(site.uploads, name, request.stream())}

    @routes.get("/api/runs")
    def runs() -> Any:
        found = [shelf.summary(bundle).model_dump() for bundle in shelf.bundles()]
        return {"format": 1, "runs": found, "starting": jobs.starting()}

    @routes.post("/api/runs")
    def start(order: Annotated[schemas.Order, Body(discriminator="instrument")]) -> Response:
        if isinstance(order, schemas.Refactor):
            offer.require_sandbox(site)
        return started(order)

    @routes.post("/api/demos/{instrument}")
    def demo(instrument: schemas.InstrumentName) -> Response:
        return started(schemas.Demo(demo=instrument))

    @routes.post("/api/comparisons")
    def compare(pair: schemas.Pair) -> Response:
        for name in pair.compare:
            whole_run(site.results, name)
        return started(pair)

    @routes.get("/api/runs/{run}")
    def summary(run: str) -> Any:
        bundle = open_run(site.results, run)
        sizes = {name: path.stat().st_size for name, path in files_of(bundle).items()}
        return shelf.summary(bundle).model_dump() | {"files": sizes}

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
        return StreamingResponse(
            events.stream(bundle, tail, jobs, closing),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},
        )

    @routes.post("/api/runs/{run}/cancel", status_code=202)
    def cancel(run: str) -> Any:
        if not jobs.is_running(bundle := open_run(site.results, run)):
            raise RefusalError(409, "This run is not running, so there is nothing to cancel.")
        bundle.ask_to_stop()
        return {"run": run}

    @routes.post("/api/runs/{run}/resume")
    def resume(run: str, consent: schemas.Consent | None = None) -> Response:
        if jobs.is_running(bundle := open_run(site.results, run)):
            return JSONResponse({"run": run})
        offer.require_offered(site, bundle)
        return started(schemas.Resume(resume=run, consent=consent or schemas.Consent()))

    @routes.post("/api/runs/{run}/revise")
    def revise(run: str, decisions: schemas.Decisions) -> Response:
        whole_run(site.results, run)
        return started(schemas.Revise(revise=run, decisions=decisions))

    @routes.get("/api/runs/{run}/policy")
    def policy(run: str) -> Response:
        text = policy_of(relied_on(open_run(site.results, run)).findings.findings).to_json()
        return Response(text, media_type="application/json", headers=_saved_as("policy.json"))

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

    return routes


def _saved_as(name: str) -> dict[str, str]:
    """A run's files hold users' text, so a browser is to save them, and never to run one."""
    return _INERT | {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
