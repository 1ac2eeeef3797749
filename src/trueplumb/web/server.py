"""Listen on one port until Ctrl-C, and then stop every run in order."""

import errno
import ipaddress
import os
import signal
import socket
import tempfile
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from trueplumb import registry
from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.models.protocol import Say
from trueplumb.models.specs import each_signal, read_lineup
from trueplumb.runs.history import bundles_in
from trueplumb.web.app import make_app
from trueplumb.web.jobs import Jobs
from trueplumb.web.site import Site

RECORDINGS = Path(__file__).with_name("recordings.zip")
_SHORTEST_TOKEN = 16
_MAKE_ONE = "python -c 'import secrets; print(secrets.token_urlsafe())'"


def serve(site: Site, host: str, port: int, token: str | None, say: Say) -> None:
    """Serve the page."""
    _check(site, token)
    for name in registry.PACKAGES:
        site.served_options(name)
    # Nothing that this server starts has any use for it.
    os.environ.pop("TRUEPLUMB_TOKEN", None)
    with (
        closing(_listening(host, port, token)) as listener,
        tempfile.TemporaryDirectory(prefix="trueplumb-") as scratch,
    ):
        results, kept = site.results.absolute(), f"Runs are kept in {site.results}."
        if site.replay_only and bundles_in(results):
            kept = f"It only replays the runs in {site.results}, and shows all their texts."
        elif site.replay_only:
            with zipfile.ZipFile(RECORDINGS) as recordings:
                recordings.extractall(results := Path(scratch, "recordings"))
            kept = f"{site.results} has no runs, so it replays a recording of each instrument."
        (uploads := Path(scratch, "uploads").resolve()).mkdir()
        site = site.model_copy(update={"results": results, "uploads": uploads})
        shown = f"[{host}]" if ":" in host else host
        say(f"The page is at http://{shown}:{listener.getsockname()[1]}/")
        say(f"{kept} Stop with Ctrl-C.")
        _run(site, listener, host, token)


def _run(site: Site, listener: socket.socket, host: str, token: str | None) -> None:
    with closing(Jobs(site)) as jobs:
        app = make_app(site, jobs, host, token, lambda: server.should_exit)
        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        server: uvicorn.Server = _Server(config, jobs)
        # uvicorn raises the signal again when it has stopped, which must not skip our clean-up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.run([listener])


class _Server(uvicorn.Server):
    """Stops the workers first, since a request that waits for one would hold the shutdown up."""

    def __init__(self, config: uvicorn.Config, jobs: Jobs) -> None:
        super().__init__(config)
        self._jobs = jobs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._jobs.close()
        await super().shutdown(sockets)


def _check(site: Site, token: str | None) -> None:
    if token is not None and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise UsageError(
            f"The token must be {_SHORTEST_TOKEN} or more ASCII characters. Make one with: "
            f"{_MAKE_ONE}"
        )
    if site.replay_only and site.own_models:
        raise UsageError("--replay-only asks no model. Leave out --model.")
    if site.results.exists() and not site.results.is_dir():
        raise UsageError(f"{site.results}: it is not a folder. Give --results one.")
    read_lineup(each_signal(site.own_models))


def _listening(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise UsageError(
                f"Other machines can reach {host}, and this server runs code and spends money, so "
                f"it needs a token. Set TRUEPLUMB_TOKEN to what this prints: {_MAKE_ONE}"
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise TrueplumbError(
                f"Port {port} is in use, perhaps by another `trueplumb serve`. Open that one, or "
                "choose another with --port."
            ) from None
        raise TrueplumbError(
            f"The server cannot listen on {host}, port {port} ({error}). Check --host and --port."
        ) from None
