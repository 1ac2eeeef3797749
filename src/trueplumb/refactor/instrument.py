"""Refactoring as an instrument. Its work is done in a sandbox; a model is asked only to propose."""

import shutil
import tempfile
import time
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.protocol import Material
from trueplumb.questions import WRITE, Request
from trueplumb.refactor.dossier import dossier_of
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan.experiment import METHOD
from trueplumb.refactor.plan.planner import Planner
from trueplumb.refactor.plan.proposals import STYLES, requests_of
from trueplumb.refactor.search.setup import Reading
from trueplumb.refactor.search.work import Work
from trueplumb.refactor.sections import document_of, worded
from trueplumb.refactor.source.program import deeply
from trueplumb.refactor.verdicts import derive
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start


class Refactor(Instrument[RefactorOptions]):
    """One that `checks_first` starts the sandbox once more, so as to save no run that must fail."""

    name = "refactor"
    method = METHOD
    options = RefactorOptions
    announced = {
        "pins.py": "Pins, for pytest",
        "drifts.py": "A failing test for each drift",
        "pull-request.md": "Text for a pull request",
        **{f"{style}-change.patch": f"The {style} rewrite" for style in STYLES},
    }
    derive = staticmethod(derive)
    worded = staticmethod(worded)
    sections = staticmethod(document_of)
    attachments = staticmethod(dossier_of)

    def __init__(self, *, checks_first: bool = True) -> None:
        self._checks_first = checks_first
        # The latest plan's, from when it is made until its work begins.
        self._read: Reading | None = None

    def plan(self, options: RefactorOptions, subject: str | None = None) -> Plan:
        """Freeze each version of the program."""
        # A command has by now taken up to a second to start.
        started = time.monotonic() - min(time.process_time(), 1)
        with deeply():
            read = Planner(options)
        plan = self.frozen(subject or read.subject, read.inputs, read.settings.model_dump())
        self._read = Reading(plan, time.monotonic() - started)
        return plan

    def material(self, _: Plan, /) -> Material:
        """A model is only asked to write."""
        return Material([WRITE])

    def next_requests(self, plan: Plan, _: Ledger, /) -> list[Request]:
        """Return the requests for rewrites, if a model is to propose any."""
        return requests_of(plan)

    def own_work(self, plan: Plan, /) -> Work:
        """Return the stages that are run in the sandbox."""
        read = self._read
        is_known = read is not None and read.plan is plan and not read.is_used
        return Work(plan, read if read and is_known else Reading(plan), self._checks_first)

    def demo(self, options: Demo, watcher: Watcher, /) -> Outcome:
        """Examine three specimens."""
        # Where they lie, they would be taken for a part of this package.
        with tempfile.TemporaryDirectory() as folder:
            demo = shutil.copytree(Path(__file__).with_name("demo"), Path(folder, "demo"))
            (demo / "__init__.py").unlink()
            files = f"{demo}/before/specimens.py", f"{demo}/after/specimens.py"
            specimens = RefactorOptions(files=files, seconds=12, seed=options.seed)
            plan = self.plan(specimens, "three specimens")
        return start(self, plan, options, watcher)


INSTRUMENT = Refactor()
