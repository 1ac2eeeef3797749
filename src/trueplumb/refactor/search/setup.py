"""Get an experiment ready: its sandbox, each side of it, and each target's kinds of input."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import counted, listed
from trueplumb.refactor.inputs.constants import pool_of
from trueplumb.refactor.inputs.guesser import Guesser, Manner, UnbuildableError
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.scripts import Scripts
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind, Pool
from trueplumb.refactor.plan.experiment import METHOD, Experiment
from trueplumb.refactor.records import Surveyed, SurveyRecord
from trueplumb.refactor.sandbox.lab import Harness, Lab, Steps, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.source.fields import fields_of
from trueplumb.refactor.source.marks import Marks, Place, Statements, reporting_calls, touched
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import RISKS
from trueplumb.refactor.source.state import State
from trueplumb.refactor.source.survey import Change, Survey, Target, changed_names
from trueplumb.refactor.source.units import Unit, risks_of
from trueplumb.spelling import named

_LONGEST_TESTS = 300
_TRIED, _GOOD_ENOUGH, _MOST_TRIALS = 40, 0.8, 24
# How far each end of a probe shows that its inputs fit.
_FITS = {"ran": 1, "raised": 0.9, "ended": 0.5}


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
    with closing(Lab(sandbox, fields_of(experiment.original, settings.files), check)) as lab:
        yield Setup(experiment, survey, lab)


class Setup:
    """`targets` are to be pinned: those that the user's candidate changes, or all for a model."""

    def __init__(self, experiment: Experiment, survey: Survey, lab: Lab) -> None:
        self.experiment, self.survey, self.lab = experiment, survey, lab
        original, rewrite, settings = experiment.original, experiment.rewrite, experiment.settings
        self.change = Change(survey, rewrite, settings.data) if rewrite else None
        self.targets = [*(self.change or survey).targets]
        lab.add("original", original.files)
        if rewrite:
            lab.add("candidate", rewrite.files)
        if settings.tests:
            lab.add("tests", {**experiment.tests, **original.files})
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
            notes=self.recorded[1],
            method=METHOD,
        )

    @cached_property
    def recorded(self) -> tuple[dict[str, list[Steps]], list[str]]:
        """The calls that the user's tests make, and what there is to say of them."""
        original, tests = self.experiment.original, self.experiment.settings.tests
        if not tests or not self.targets:
            return {}, []
        overlay = {target.file: reporting_calls(original, target.file) for target in self.targets}
        # Only the program's own modules are swapped between versions; pytest finds the tests'.
        version = Version(original, "tests", sorted({t.module for t in self.targets}), overlay)
        result = self.lab.ask("record", version, _LONGEST_TESTS, tests=tests)[0]
        if "ends" in result:
            return {}, [f"The tests ended {result['ends']}, so no call of theirs was recorded."]
        if result["code"] is None:
            return {}, [
                "No call was recorded, since the interpreter has no pytest. Install it there, or "
                f"name another with {named('python')}."
            ]
        probes, notes = result["probes"], []
        if result["code"]:
            notes.append(
                f"pytest ended with the code {result['code']} on the original, in the sandbox, so "
                "some calls may be missing."
            )
        if lost := result["unwritable"]:
            notes.append(
                f"{counted(lost, 'call')} of the tests could not be written down, for an argument "
                "that is no plain data."
            )
        if silent := [t.label for t in self.targets if f"{t.module}:{t.name}" not in probes]:
            notes.append(f"The tests made no call of {listed(silent)} that could be recorded.")
        return probes, notes


class Subject:
    """`scripts` draw the intended inputs, and `stray` others. `recorded` are the tests' calls.

    With a `problem`, it has none of those.
    """

    def __init__(self, target: Target, setup: Setup) -> None:
        self.target, self.original, self.change = target, setup.original, setup.change
        self._seed = setup.experiment.settings.measure["seed"]
        self.harness = Harness(setup.lab, setup.original.plain, target.module)
        self.state = State(target, setup.survey, setup.change)
        calls = setup.recorded[0].get(f"{target.module}:{target.name}", [])
        self.recorded = [*map(read_probe, calls)]
        self.scripts, self.stray, self.signatures = list[Kind](), list[Kind](), list[str]()
        self.problem = None
        self._members = self.original.imports[target.module].get("members", {})
        if failure := self.original.failure(target.module):
            self.problem = f"importing the original {failure}"
        elif target.name not in self._members:
            self.problem = "it is not there, or cannot be called, once its module is imported"
        else:
            programs = filter(None, (setup.experiment.original, setup.experiment.rewrite))
            self._uses = Uses([program.tree(target.file) for program in programs])
            for steps in calls:
                self._uses.add_call(target.name, steps[0])
            try:
                self._settle()
            except UnbuildableError as error:
                self.scripts = [call.kind for call in self.recorded]
                self.problem = None if calls else f"no value of the type {error} can be made for it"

    def seed(self, stage: str) -> str:
        """Return the seed of one stage's work on it."""
        return f"{self._seed} {stage} {self.target.label}"

    def pool(self, theirs: Sequence[Unit] = ()) -> Pool:
        """Return its constants, with those of a candidate."""
        patterns = self.original.imports[self.target.module].get("patterns", {})
        return pool_of(self.target.units, theirs, patterns)

    def _settle(self) -> None:
        """Guess each type that is not stated. While many inputs do not fit, try the next guess."""
        choices, tried = dict[Use, int](), set[tuple[Use, int]]()
        best = self._fit(choices) if self._scripts("whole", choices).guesser.doubts else 1
        while best < _GOOD_ENOUGH and len(tried) < _MOST_TRIALS:
            doubts = self._scripts("whole", choices).guesser.doubts
            others = [(use, at) for at in (1, 2, 3) for use, count in doubts.items() if at < count]
            if (other := next((own for own in others if own not in tried), None)) is None:
                break
            tried.add(other)
            if (score := self._fit(choices | dict([other]))) > best + 0.15:
                best, choices = score, choices | dict([other])
        whole, wider = self._scripts("whole", choices), self._scripts("fractional", choices)
        self.stray, self.signatures = self._scripts("stray", choices).kinds, wider.signatures
        self.scripts = whole.kinds + (wider.kinds if wider.signatures != whole.signatures else [])

    def _scripts(self, manner: Manner, choices: Mapping[Use, int]) -> Scripts:
        guesser = Guesser(self._uses, self._members, manner, choices)
        return Scripts(self.target.name, guesser, self.state)

    def _fit(self, choices: Mapping[Use, int]) -> float:
        scripts, draw = self._scripts("whole", choices).kinds, Draw(0, self.pool())
        draw.size, draw.most = 0.5, 1_000
        probes = [draw.probe(scripts).steps for _ in range(_TRIED)]
        results = self.harness.run([self.original.plain], probes)
        return sum(_FITS.get(result["mood"], 0) for result in results) / len(results)
