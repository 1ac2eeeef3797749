"""Get an experiment ready: its survey, its sandbox, and the calls that the user's tests make."""

import ast
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import counted, listed
from trueplumb.refactor.plan.experiment import METHOD, Experiment
from trueplumb.refactor.records import Surveyed, SurveyRecord
from trueplumb.refactor.sandbox.lab import Lab, Steps, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.sandbox.side import Side
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.fields import fields_of
from trueplumb.refactor.source.marks import reporting_calls
from trueplumb.refactor.source.risks import RISKS
from trueplumb.refactor.source.survey import Survey
from trueplumb.refactor.source.units import risks_of
from trueplumb.spelling import named

_LONGEST_TESTS = 300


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
        original, given, settings = experiment.original, experiment.given, experiment.settings
        self.change = Change(survey, given, settings.data) if given else None
        self.targets = [*(self.change or survey).targets]
        lab.add("original", original.files)
        if given:
            lab.add("candidate", given.files)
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
