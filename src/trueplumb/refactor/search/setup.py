"""Get an experiment ready: its sandbox, and each side of it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.phrases import listed
from trueplumb.refactor.plan.experiment import METHOD, Experiment
from trueplumb.refactor.records import Surveyed, SurveyRecord
from trueplumb.refactor.sandbox.lab import FEW, ORIGINAL, Lab, Result, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.search.budget import Budget
from trueplumb.refactor.search.suite import Suite
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.fields import fields_of
from trueplumb.refactor.source.marks import Marks, Place, Statements, touched
from trueplumb.refactor.source.mutants import Bugs
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import RISKS
from trueplumb.refactor.source.survey import Survey, Target
from trueplumb.refactor.source.units import Unit, risks_of
from trueplumb.spelling import named


class Side:
    """It runs `plain`, `marked` to report where it goes, or `reporting` on its statements.

    `units` are its own for each target, and `traits` those of each module's classes.
    A candidate has its `change`, and its numbers go on from the `original`'s.
    """

    def __init__(
        self,
        folder: str,
        survey: Survey,
        targets: Sequence[Target],
        imports: dict[str, Result],
        against: "tuple[Side, Change] | None" = None,
    ) -> None:
        self._original: Side | None = against[0] if against else None
        self._change: Change | None = against[1] if against else None
        self.folder, self.imports, self._files = folder, imports, survey.files
        self.program = self._change.program if self._change else survey.original
        self.units = self._change.targets if self._change else _Own()
        traits = (result.get("traits", {}) for result in imports.values())
        self.traits = {module: classes for own in traits for module, classes in own.items()}
        sides, wanted = [self, self._original or self], {target.module for target in targets}
        modules = sorted(own for own in wanted if not any(side.failure(own) for side in sides))
        self.plain = Version(self.program, folder, modules)
        self._changed: dict[Target, tuple[list[Place], list[Place]]] = {}

    @cached_property
    def marks(self) -> Marks:
        """The places of its files."""
        return Marks(self.program, self._files, self._original.marks.next if self._original else 0)

    @cached_property
    def marked(self) -> Version:
        """The version that reports where it goes."""
        return replace(self.plain, overlay=self.marks.overlay)

    @cached_property
    def _statements(self) -> Statements:
        first = len(self._original.statements) if self._original else 0
        return Statements(self.program, self._files, first)

    @property
    def statements(self) -> dict[int, str]:
        """The text of each statement that reports, by its number."""
        return self._statements.numbered

    @cached_property
    def reporting(self) -> Version:
        """The version that reports what its statements are given."""
        return replace(self.plain, overlay=self._statements.overlay)

    def about(self, target: Target) -> dict[str, Any]:
        """Return a function or a class, as `guest.reflection` describes it."""
        about = dict(self.imports[target.module].get("members", {}).get(target.name, {}))
        return about | {"method": target.method} if about else about

    def changed(self, original: "Side", target: Target) -> tuple[list[Place], list[Place]]:
        """Return the places of a target that a candidate touches, in the original and in itself."""
        if target not in self._changed and self._change:
            self._changed[target] = touched(self._change, target, original.marks, self.marks)
        return self._changed[target]

    def failure(self, module: str) -> str | None:
        """Say how the import of a module failed, if it did."""
        match self.imports.get(module):
            case {"ends": how}:
                return f"ends {how}"
            case {"raises": error, "message": message, "where": [file, line]}:
                return f"raises {error}: {message} ({self.program.name(file)}, line {line})"
            case {"raises": error, "message": message}:
                return f"raises {error}: {message}"
        return None


class _Own(dict[Target, list[Unit]]):
    def __missing__(self, target: Target) -> list[Unit]:
        return target.units


class Reading:
    """What is known of a plan before any probe runs. That took so many `seconds`."""

    def __init__(self, plan: Plan, seconds: float = 0) -> None:
        self.plan, self.seconds, self.is_used = plan, seconds, False
        self.imports: dict[str, Result] = {}
        # The seconds that a new interpreter takes to import the original.
        self.starting = 0.0

    @cached_property
    def experiment(self) -> Experiment:
        """The plan, opened."""
        return Experiment(self.plan)

    @cached_property
    def survey(self) -> Survey:
        """What the original holds."""
        settings = self.experiment.settings
        return Survey(self.experiment.original, settings.files, settings.functions)

    @cached_property
    def change(self) -> Change | None:
        """What the user's candidate changes."""
        rewrite = self.experiment.rewrite
        return Change(self.survey, rewrite) if rewrite else None

    @cached_property
    def sandbox(self) -> LocalSandbox | NebiusSandbox:
        """Where the code runs."""
        settings = self.experiment.settings
        if settings.sandbox == "nebius":
            return NebiusSandbox(settings.python)
        return LocalSandbox(settings.python, confined=settings.sandbox == "auto")

    @cached_property
    def fields(self) -> dict[str, list[str]]:
        """What the instances of each class compare by."""
        return fields_of(self.experiment.original, self.survey.files)


@contextmanager
def set_up(read: Reading, budget: Budget | None = None) -> Iterator["Setup"]:
    """Start the sandbox, and end it afterwards. With no `budget`, it is only tried."""
    settings = read.experiment.settings
    if not read.survey.every and len(read.survey.original.files) == 1:
        raise InputError(
            f"{listed(settings.files)}: there is no function or class to examine. Put the code in "
            "a function."
        )
    lab = Lab(read.sandbox, read.fields, lambda: None)
    lab.budget = budget or lab.budget
    with closing(lab), closing(lab.suites):
        yield Setup(read, lab, budget)


class Setup:
    """`targets` may be pinned: those that the user's candidate changes, or all for a model."""

    def __init__(self, read: Reading, lab: Lab, budget: Budget | None) -> None:
        self.experiment, self.survey, self.change = read.experiment, read.survey, read.change
        self.lab, self.budget, self._read = lab, lab.budget, read
        self.targets = [*self.change.targets] if self.change else self.survey.offered()
        self._sides, settings = dict[str, Side](), self.experiment.settings
        lab.add(ORIGINAL, self.survey.original.files)
        lab.suites.tests = self.experiment.tests
        lab.supply(self.survey.original, read.imports)
        if self.change and read.imports:
            lab.add("candidate", self.change.program.files)
        if (
            settings.models
            and settings.sandbox != "none"
            and not is_isolated(lab.checkpoint().means())
        ):
            raise UsageError(
                "This machine offers no isolation, so a model's code would run with your own "
                f"rights. Install bubblewrap or, to run it anyway, give {named('sandbox', 'none')}."
            )
        # pytest, or else the other interpreters, start while the rest gets ready.
        self._suite = Suite(lab, self.experiment, self.targets if budget else [])
        if budget and self.change and self.targets and read.imports and not self._suite.versions:
            for setting in FEW:
                lab.checkpoint(setting)
        if not read.imports:
            started = time.monotonic()
            read.imports = self._imports(self.survey.original, ORIGINAL)
            read.starting = time.monotonic() - started
        self.starting = lab.starting = read.starting
        every = self.targets if self.change else self.survey.every
        self.original = Side(ORIGINAL, self.survey, every, read.imports)
        if self.targets and not self.original.plain.modules:
            failure = str(self.original.failure(self.targets[0].module))
            # The tests may set up what it needs, as they do for Django.
            if settings.tests and not failure.startswith("raises ModuleNotFound"):
                if not budget or any(own.pinned for own in self.suite.seeds.values()):
                    return
                failure = " ".join([f"{failure}.", *self.suite.notes]).rstrip(".")
            mend = (
                f"Name the interpreter that has its libraries with {named('python')}. A module "
                "that git ignores is left out, unless you `git add -Nf` it."
                if failure.startswith("raises ModuleNotFound")
                else "In the sandbox it has no network, no keys, and no files but its own package. "
                'Move what it does at import under `if __name__ == "__main__":`.'
            )
            raise InputError(f"{self.targets[0].file}: importing the original {failure}. {mend}")

    def side(self, change: Change, folder: str) -> Side:
        """Return a candidate's side, in a folder of the lab."""
        if folder not in self._sides:
            self.lab.add(folder, change.program.files)
            imports, against = self._imports(change.program, folder), (self.original, change)
            self._sides[folder] = Side(folder, self.survey, [*change.targets], imports, against)
        return self._sides[folder]

    def edited(self, target: Target) -> list[Place]:
        """Return the places of the original that the user's candidate changes, for a target."""
        if not self.change:
            return []
        return self.side(self.change, "candidate").changed(self.original, target)[0]

    def record(self) -> SurveyRecord:
        """Return the survey's record."""
        examined = {*self.targets, *(self.change.edits if self.change else ())}
        entries = [
            Surveyed(
                label=target.label,
                file=target.file,
                line=target.node.lineno,
                kind="class" if target.is_class else "function",
                methods=target.methods,
                risks=sorted(risks_of(self._at_risk(target)) & {*RISKS}, key=RISKS.index),
                examined=target in self.targets,
            )
            for target in self.survey.every
            if not target.method or target in examined or not self.change
        ]
        return SurveyRecord(
            python=self.lab.sandbox.python,
            isolation=self.lab.checkpoint().means(),
            entries=entries,
            fields=dict(self.lab.fields),
            notes=self.suite.notes,
            method=METHOD,
        )

    @cached_property
    def suite(self) -> Suite:
        """What the project's tests show, once they have run on both versions."""
        theirs = self.side(self.change, "candidate") if self.change and self.targets else None
        self._suite.sweep(self.original, theirs, self.budget)
        for setting in FEW if self.targets else ():
            self.lab.checkpoint(setting, [self.original.plain])
        return self._suite

    @cached_property
    def bugs(self) -> Bugs:
        """The bugs that may be planted for each target."""
        edited = {own: {(p.file, p.line) for p in self.edited(own)} for own in self.targets}
        return Bugs(self.survey.original, edited, self.change)

    @cached_property
    def bugged(self) -> Version:
        """The original with all of those bugs, each of which is switched on by its number."""
        return replace(self.original.plain, overlay=self.bugs.overlay)

    def _at_risk(self, target: Target) -> list[Unit]:
        if target in self.targets:
            return target.units
        return [*target.own, *self.survey.units.members(target.own[-1])]

    def _imports(self, program: Program, folder: str) -> dict[str, Result]:
        """A function may import a class late, so each module that is surveyed is imported."""
        files = (file for file in self.survey.files if file in program.files)
        modules = {*map(program.module, files), *(target.module for target in self.targets)}
        return self.lab.imports(program, folder, modules)
