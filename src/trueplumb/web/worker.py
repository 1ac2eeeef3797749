"""The process that does one piece of work for the server.

A run has a process of its own, so that it cannot slow the page, or another run, or end either.
The work comes as one line on standard input, and the end of that input cancels it. News goes back
as lines of JSON: a `note`, the name of the `run` once there is one, or an `error`.
"""

import json
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from trueplumb import registry
from trueplumb.engine.watcher import Quiet
from trueplumb.errors import CancelledError, TrueplumbError, UsageError, told
from trueplumb.evidence.bundle import Bundle
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.runs import history, runner
from trueplumb.runs.options import Asking, Compared, Demo
from trueplumb.runs.outcome import Outcome
from trueplumb.spelling import spelled_for
from trueplumb.web.results import open_run
from trueplumb.web.schemas import Work, order_options, values_of
from trueplumb.web.site import Site


class Task(BaseModel):
    """The line that a worker is sent."""

    site: Site
    work: Work


class _Server(Quiet):
    """The server, as the watcher of a run."""

    def __init__(self) -> None:
        # A model of the user's own may print, and must not be taken for news.
        self._news = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)

    def tell(self, **news: object) -> None:
        with suppress(OSError):
            self._news.write(json.dumps(news).encode() + b"\n")

    def say(self, message: str) -> None:
        self.tell(note=message)

    def began(self, run: str) -> None:
        self.tell(run=run)

    def watch_for_its_end(self) -> None:
        """On Windows, NumPy and SciPy hang as they load while a thread reads standard input.

        So the pipe moves to a descriptor of its own (numpy/numpy#24290).
        """
        orders = os.dup(0)
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)

        def wait() -> None:
            while os.read(orders, 1):
                pass
            self.cancelled = True

        threading.Thread(target=wait, daemon=True).start()


def main() -> None:
    """Do the work that the server sends."""
    server, task = _Server(), Task.model_validate_json(sys.stdin.buffer.readline())
    server.watch_for_its_end()
    try:
        with spelled_for("page"):
            outcome = _perform(task.work, task.site, server)
        server.tell(
            run=outcome.findings.run, error=outcome.stopped, whole=not outcome.stopped, done=True
        )
    except CancelledError:
        server.tell(done=True)
    except (TrueplumbError, OSError, MemoryError) as error:
        server.tell(error=told(error), status=getattr(error, "status", 422), done=True)


def _perform(work: Work, site: Site, watcher: Quiet) -> Outcome:
    """Run some work to its end, as the command line would."""
    if work.kind == "demo":
        return registry.instrument(*work.names).demo(Demo(results=site.results), watcher)
    if work.kind == "run":
        options = order_options(work.names[0], work.fields, site)
        with options.spelled_for("page"):
            return registry.instrument(*work.names).run(options, watcher)
    runs = [open_run(site.results, name) for name in work.names]
    instrument = registry.instrument_of(bundle := runs[0])
    if work.kind == "resume":
        asking = Asking(**values_of(Asking, work.fields, site))
        return runner.resume(instrument, bundle, asking, watcher, trusted=False)
    if work.kind == "revise":
        history.finished_findings(bundle)
        changes = history.changes_to(instrument, values_of(instrument.options, work.fields, site))
        return history.revised(instrument, bundle, changes, site.results)
    return instrument.compare(
        runs,
        _shared_settings(runs, Compared(**values_of(Compared, work.fields, site))),
        site.results,
    )


def _shared_settings(runs: Sequence[Bundle], given: Compared) -> MeasureSettings:
    """Return the settings that two runs share, at the lower of their error rates."""
    first, second = (MeasureSettings.of(run.record()) for run in runs)
    shared = {name: own for name, own in vars(first).items() if own == vars(second)[name]}
    if given.tolerance is None and "tolerance" not in shared:
        raise UsageError("These runs have different tolerances. Give the one to compare them at.")
    alpha = min(first.alpha, second.alpha)
    return MeasureSettings(**shared).changed(tolerance=given.tolerance, alpha=alpha)


if __name__ == "__main__":
    main()
