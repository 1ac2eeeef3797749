"""Get an experiment ready: its sandbox, and each side of it."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import listed
from trueplumb.refactor.plan.experiment import METHOD, Experiment
from trueplumb.refactor.records import Surveyed, SurveyRecord
from trueplumb.refactor.sandbox.lab import Lab, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.search.suite import Suite
from trueplumb.refactor.source.fields import fields_of
from trueplumb.refactor.source.marks import Marks, Place, Statements, touched
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import RISKS
from trueplumb.refactor.source.survey import Change, Survey, Target, changed_names
from trueplumb.refactor.source.units import Unit, risks_of
from trueplumb.spelling import named


class Side:
    """It runs `plain`, `marked` to report where it goes, or `reporting` on its statements.

    `units` are its own for each target, and `traits` those of each module's classes.
    A candidate's numbers go on from the `original`'s.
    """

    def __init__(
        self,
        lab: Lab,
        folder: str,
        program: Program,
        survey: Survey,
        units: Mapping[Target, Sequence[Unit]],
        original: "Side | None" = None,
    ) -> None:
        self.program, self.units = program, units
        wanted = {target.module for target in units}
        # A function may import a class late, so the modules that define any are imported too.
        files = {unit.file for own in units.values() for unit in own if unit.classes}
        files |= survey.original.files.keys() & survey.files
        lab.add(folder, program.files)
        self.imports = lab.imports(program, folder, wanted | {*map(program.module, files)})
        traits = (result.get("traits", {}) for result in self.imports.values())
        self.traits = {module: classes for own in traits for module, classes in own.items()}
        sides = [self, original or self]
        modules = sorted(own for own in wanted if not any(side.failure(own) for side in sides))
        self.plain = Version(program, folder, modules)
        self.marks: Marks = Marks(program, survey.files, original.marks.next if original else 0)
        self.marked = replace(self.plain, overlay=self.marks.overlay)
        statements = Statements(program, survey.files, len(original.statements) if original else 0)
        self.statements: dict[int, str] = statements.numbered
        self.reporting = replace(self.plain, overlay=statements.overlay)

    def about(self, target: Target) -> dict[str, Any]:
        """Return a function or a class, as `guest.reflection` describes it."""
        return dict(self.imports[target.module]["members"].get(target.name, {}))

    def changed(self, original: "Side", target: Target) -> tuple[list[Place], list[Place]]:
        """Return the places of a target that a candidate touches, in the original and in itself."""
        ours, theirs = original.units[target], self.units[target]
        names = changed_names(ours, theirs)
        return touched(original.marks.within(ours), self.marks.within(theirs), names)

    def failure(self, module: str) -> str | None:
        """Say how the import of a module failed, if it did."""
        match self.imports[module]:
            case {"ends": how}:
                return f"ends {how}"
            case {"raises": error, "message": message, "where": [file, line]}:
                return f"raises {error}: {message} ({self.program.name(file)}, line {line})"
            case {"raises": error, "message": message}:
                return f"raises {error}: {message}"
        return None


@contextmanager
def set_up(experiment: Experiment, check: Callable[[], None] = lambda: None) -> Iterator["Setup"]:
    """Start the sandbox, and end it afterwards. `check` is called between its jobs."""
    settings = experiment.settings
    survey = Survey(experiment.original, settings.files, settings.functions)
    if not survey.every:
        raise InputError(
            f"{listed(settings.files)}: there is no function or class to examine. Put the code in "
            "a function."
        )
    sandbox = (
        NebiusSandbox(settings.python)
        if settings.sandbox == "nebius"
        else LocalSandbox(settings.python, confined=settings.sandbox == "auto")
    )
    lab = Lab(sandbox, fields_of(experiment.original, settings.files), check)
    with closing(lab), closing(lab.suites):
        yield Setup(experiment, survey, lab)


class Setup:
    """`targets` are to be pinned: those that the user's candidate changes, or all for a model."""

    def __init__(self, experiment: Experiment, survey: Survey, lab: Lab) -> None:
        self.experiment, self.survey, self.lab = experiment, survey, lab
        original, rewrite, settings = experiment.original, experiment.rewrite, experiment.settings
        self.change = Change(survey, rewrite, settings.data) if rewrite else None
        self.targets = [*(self.change or survey).targets]
        lab.add("original", original.files)
        lab.suites.tests = experiment.tests
        if rewrite:
            lab.add("candidate", rewrite.files)
        if (
            settings.models
            and settings.sandbox != "none"
            and not is_isolated(lab.checkpoint().means())
        ):
            raise UsageError(
                "This machine offers no isolation, so a model's code would run with your own "
                f"rights. Install bubblewrap or, to run it anyway, give {named('sandbox', 'none')}."
            )
        self.original = Side(lab, "original", original, survey, {t: t.units for t in self.targets})
        if self.targets and not self.original.plain.modules:
            failure = str(self.original.failure(self.targets[0].module))
            mend = (
                f"Name the interpreter that has its libraries with {named('python')}."
                if failure.startswith("raises ModuleNotFound")
                else "In the sandbox it has no network, no keys, and no files but its own package. "
                'Move what it does at import under `if __name__ == "__main__":`.'
            )
            raise InputError(f"{self.targets[0].file}: importing the original {failure}. {mend}")

    def record(self) -> SurveyRecord:
        """Return the survey's record."""
        entries = [
            Surveyed(
                label=target.label,
                file=target.file,
                line=target.node.lineno,
                kind="class" if isinstance(target.node, ast.ClassDef) else "function",
                methods=target.methods,
                risks=sorted(risks_of(target.units) & {*RISKS}, key=RISKS.index),
                examined=target in self.targets,
            )
            for target in self.survey.every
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
        ours, change = self.original, self.change
        suite = Suite(self.lab, self.experiment, self.targets)
        theirs = None
        if change and suite.versions:
            theirs = Side(self.lab, "candidate", change.program, self.survey, change.targets, ours)
        suite.sweep(ours, theirs)
        return suite
