"""The process that does one piece of work for the server.

A run has a process of its own, so that it cannot slow the page, or another run, or end either.
The work comes as one line on standard input, and the end of that input cancels it. News goes back
as lines of JSON: a `note`, the name of the `run` once there is one, or an `error`.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from trueplumb.engine.watcher import Advance
from trueplumb.errors import CancelledError, TrueplumbError, told
from trueplumb.web.schemas import Work
from trueplumb.web.site import Site


class Task(BaseModel):
    """The line that a worker is sent."""

    site: Site
    work: Work


class _Server:
    """The server, as the watcher of a run."""

    def __init__(self) -> None:
        self.cancelled = False
        # A model of the user's own may print, and must not be taken for news.
        self._news = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)

    def tell(self, **news: object) -> None:
        with suppress(OSError):
            self._news.write(json.dumps(news).encode() + b"\n")

    def say(self, message: str) -> None:
        self.tell(note=message)

    def confirm(self, question: str) -> bool | None:
        raise TrueplumbError(
            f"{question.removesuffix(' Go on?')} Nothing was sent. Give a ceiling, or agree to go "
            "without one."
        )

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:  # noqa: ARG002
        yield lambda *_: None

    def wait_for_its_end(self) -> None:
        while os.read(0, 1):
            pass
        self.cancelled = True


def main() -> None:
    """Do the work that the server sends."""
    server, task = _Server(), Task.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=server.wait_for_its_end, daemon=True).start()
    from trueplumb.runs.runner import Asking
    from trueplumb.web.performing import perform

    try:
        how = Asking(began=lambda bundle: server.tell(run=bundle.name))
        outcome = perform(task.work, task.site, server, how)
        server.tell(
            run=outcome.findings.run, error=outcome.stopped, whole=not outcome.stopped, done=True
        )
    except CancelledError:
        server.tell(done=True)
    except (TrueplumbError, OSError, MemoryError) as error:
        server.tell(error=told(error), status=getattr(error, "status", 422), done=True)


if __name__ == "__main__":
    main()
