"""The application: the page's files, the routes, and every error as one sentence of JSON."""

import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from trueplumb import registry
from trueplumb.errors import TrueplumbError, told
from trueplumb.phrases import listed
from trueplumb.web import guard
from trueplumb.web.api import api_routes
from trueplumb.web.jobs import Jobs
from trueplumb.web.results import Summaries, changed_files, open_run
from trueplumb.web.site import RefusalError, Site
from trueplumb.web.views import view_routes

STATIC = Path(__file__).with_name("static")
_FLOOR_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)
_FAULT = "This is a fault in trueplumb. The terminal that runs the server has the details."


def make_app(
    site: Site, jobs: Jobs, host: str, token: str | None, closing: Callable[[], bool]
) -> ASGIApp:
    """Return the guarded application. Its streams break off once the server is `closing`."""
    # FastAPI's own pages of documentation load their scripts from another site.
    app, summaries = FastAPI(openapi_url=None), Summaries(site.results, jobs.is_running)
    app.include_router(api_routes(site, summaries, jobs, closing))
    app.include_router(view_routes(site, summaries))
    door = None if token is None else guard.Door(token)

    @app.post(guard.SIGN_IN_ROUTE)
    def sign_in(given: Annotated[str, Body(embed=True, alias="token")]) -> Any:
        if door is None or (ticket := door.ticket_for(given)) is None:
            raise RefusalError(401, "That is not the token that this server was started with.")
        return {"ticket": ticket}

    @app.post("/api/page/starting/{job}/cancel", status_code=204)
    def give_up(job: int) -> None:
        jobs.give_up(job)

    @app.get("/floor.html")
    def floor() -> Response:
        return FileResponse(
            STATIC / "floor.html", headers={"Content-Security-Policy": _FLOOR_POLICY}
        )

    def explained(_: Request, error: Exception) -> Response:
        return guard.refused(_refusal(error, site))

    def unless_a_fault(request: Request, error: Exception) -> Response:
        """What cannot be made sense of is the run's fault only if its files have changed."""
        run = request.path_params.get("run")
        if run is None or not (changed := changed_files(open_run(site.results, run))):
            raise error
        said = f"{run}: missing, or changed since the run: {listed(changed)}. Restore from a copy."
        return guard.refused(RefusalError(422, said))

    for senseless in (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
        app.add_exception_handler(senseless, unless_a_fault)
    known = (TrueplumbError, RequestValidationError, HTTPException, ClientDisconnect, OSError)
    for kind in (*known, MemoryError, Exception):
        app.add_exception_handler(kind, explained)
    # Windows may have been told otherwise, and a browser then refuses every module.
    mimetypes.add_type("text/javascript", ".js")
    for name in registry.on_the_page():
        if (scripts := registry.folder(name) / "static").is_dir():
            app.mount(f"/instruments/{name}", StaticFiles(directory=scripts))
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return guard.Guard(app, host=host, door=door, replay_only=site.replay_only)


def _refusal(error: Exception, site: Site) -> RefusalError:
    match error:
        case RefusalError():
            return error
        case TrueplumbError():
            return RefusalError(422, site.without_uploads(str(error)))
        case RequestValidationError():
            first = error.errors()[0]
            names = [part for part in first["loc"][:2] if isinstance(part, str)]
            return RefusalError(422, f"{names[-1]}: {first['msg']}.")
        case HTTPException():
            return RefusalError(error.status_code, f"{error.detail}.")
        case ClientDisconnect():
            return RefusalError(400, "The request was cut short. Send it again.")
        case OSError():
            return RefusalError(500, f"The server cannot use its disk ({error.strerror}).")
        case MemoryError():
            return RefusalError(500, told(error))
    return RefusalError(500, _FAULT)
