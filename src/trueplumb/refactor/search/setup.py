"""Get an experiment ready: its sandbox, its survey, and the inputs of each target."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import counted, listed
from trueplumb.refactor.inputs.constants import pool_of
from trueplumb.refactor.inputs.guesser import UnbuildableError
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.values import Pool
from trueplumb.refactor.plan.experiment import METHOD, Experiment, Settings
from trueplumb.refactor.records import Surveyed, SurveyRecord
from trueplumb.refactor.sandbox.lab import ORIGINAL, Lab, Result, Steps, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, Sandbox, is_isolated
from trueplumb.refactor.search.state import state_of
from trueplumb.refactor.search.subject import Subject, subject_of
from trueplumb.refactor.source.fields import fields_of
from trueplumb.refactor.source.marks import Marked, reporting_calls
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import risks_of
from trueplumb.refactor.source.survey import Change, Survey, Target, methods_of
from trueplumb.refactor.source.units import Function, Unit, definitions, lines_of
from trueplumb.refactor.unseen.traits import homes_of

MARKED = "original marked"


class Setup:
    """`targets` are to be pinned: those that the user's candidate changes, or all for a model."""

    def __init__(self, experiment: Experiment, check: Callable[[], None]) -> None:
        self._experiment, original, settings = experiment, experiment.original, experiment.settings
        self.survey = Survey(original, settings.files, settings.functions, settings.data)
        self._change = self.survey.change(experiment.given) if experiment.given else None
        self.targets = self._change.targets if self._change else self.survey.targets
        if not self.survey.every:
            raise InputError(
                f"{listed(settings.files)}: there is no function or class to examine. Put the code "
                "in a function."
            )
        self._fields = fields_of(original, settings.files)
        self._subjects: dict[Target, Subject | str] = {}
        self.lab = Lab(_sandbox(settings), self._fields, check)
        whole = original.with_files({**experiment.tests, **original.files})
        self._version = Version(original, ORIGINAL, sorted({t.module for t in self.targets}))
        self._with_tests = Version(whole, "tests", self._version.modules)
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End the sandbox."""
        self.lab.close()

    @cached_property
    def marked(self) -> Marked:
        """The original, with its places marked."""
        return Marked(self._experiment.original, self._experiment.settings.files)

    @property
    def modules(self) -> set[str]:
        """The original's surveyed modules, whose values and classes are compared."""
        original, files = self._experiment.original, self._experiment.settings.files
        return {original.module(file) for file in files if file in original.files}

    def record(self) -> SurveyRecord:
        """Return the survey's record."""
        entries = [
            Surveyed(
                label=target.label,
                file=target.file,
                line=target.node.lineno,
                kind="class" if isinstance(target.node, ast.ClassDef) else "function",
                methods=[method.name for method in methods_of(target.node)],
                risks=risks_of(unit.node for unit in target.units),
                examined=target in self.targets,
            )
            for target in self.survey.every
        ]
        notes = self._recorded[1]
        return SurveyRecord(
            python=self.lab.sandbox.python,
            isolation=self.lab.means(),
            entries=entries,
            fields=self._fields,
            notes=notes,
            method=METHOD,
        )

    def subject(self, target: Target, change: Change | None = None) -> Subject | str:
        """Return a target with its inputs, or why it has none. A change adds its constants."""
        if target not in self._subjects:
            self._subjects[target] = self._subject(target)
        subject = self._subjects[target]
        if change is None or isinstance(subject, str):
            return subject
        theirs = change.units.needed(target.file, target.name)
        return replace(subject, pool=self._pool(target, theirs))

    def near(self, target: Target) -> set[tuple[str, int]]:
        """Return the lines of each function that the user's candidate changes."""
        if not self._change:
            return set()
        theirs = {
            ast.dump(n)
            for unit in self._change.units.needed(target.file, target.name)
            for n in _parts(unit.node)
        }
        changed = [
            (u.file, node)
            for u in target.units
            for node in _parts(u.node)
            if ast.dump(node) not in theirs
        ]
        return {line for file, node in changed for line in lines_of(file, node)}

    def unused(self, target: Target, reached: set[int]) -> set[tuple[str, int]]:
        """Return the lines of each other function or method that no call of the target entered."""
        entered = {(p.file, p.line) for p in self.marked.places if p.number in reached}
        functions = (
            lines_of(unit.file, node)
            for unit in target.units
            if target.node not in definitions(unit.node)
            for node in _parts(unit.node)
            if isinstance(node, Function)
        )
        return {line for lines in functions if lines.isdisjoint(entered) for line in lines}

    def _pool(self, target: Target, theirs: Sequence[Unit]) -> Pool:
        nodes = [unit.node for unit in target.units], [unit.node for unit in theirs]
        return pool_of(*nodes, self.imported[target.module]["patterns"])

    def _open(self) -> None:
        settings, lab = self._experiment.settings, self.lab
        lab.add(ORIGINAL, self._version)
        for version in (
            self._with_tests if settings.tests else None,
            self._experiment.given and Version(self._experiment.given, "candidate", []),
        ):
            if version:
                lab.add(version.folder, version)
        if settings.models and settings.sandbox != "none" and not is_isolated(lab.means()):
            raise UsageError(
                "This machine offers no isolation, so a model's code would run with your own "
                "rights. "
                "Install bubblewrap or, to run it all the same, give --sandbox none."
            )
        homes = homes_of((u for t in self.targets for u in t.units), self._version.program)
        self.imported = lab.tried(self._version, also=homes | self.modules)
        modules = [m for m in self._version.modules if "members" in self.imported[m]]
        if self.targets and not modules:
            target = self.targets[0]
            result = self.imported[target.module]
            mend = (
                "Name the interpreter that has its libraries with --python."
                if "ModuleNotFound" in result.get("raises", "")
                else (
                    "In the sandbox it has no network, no keys, and no files but its own package. "
                    'Move what it does at import under `if __name__ == "__main__":`.'
                )
            )
            failure = import_failure(result, self._experiment.original)
            raise InputError(f"{target.file}: importing the original {failure}. {mend}")
        lab.add(ORIGINAL, self._version._replace(modules=modules))
        lab.add(MARKED, self._version._replace(modules=modules, overlay=self.marked.overlay))

    @cached_property
    def _recorded(self) -> tuple[dict[str, list[Steps]], list[str]]:
        """The calls that the user's tests make, and what there is to say of them."""
        original, tests = self._experiment.original, self._experiment.settings.tests
        if not tests or not self.targets:
            return {}, []
        overlay = {target.file: reporting_calls(original, target.file) for target in self.targets}
        # Only the program's own modules are swapped between versions; pytest finds the tests'.
        result = self.lab.recorded(
            self._with_tests._replace(program=original, overlay=overlay), tests
        )
        if "ends" in result:
            return {}, [f"The tests ended {result['ends']}, so no call of theirs was recorded."]
        if result["code"] is None:
            return {}, [
                "No call was recorded, since the interpreter has no pytest. Install it there, or "
                "name another with --python."
            ]
        notes = [
            f"pytest ended with the code {result['code']} on the original, in the sandbox, so some "
            "calls may be missing."
        ] * bool(result["code"])
        if lost := result["unwritable"]:
            notes.append(
                f"{counted(lost, 'call')} of the tests could not be written down, for an argument "
                "that is no plain data."
            )
        if silent := [
            t.label for t in self.targets if f"{t.module}:{t.name}" not in result["probes"]
        ]:
            notes.append(f"The tests made no call of {listed(silent)} that could be recorded.")
        return result["probes"], notes

    def _subject(self, target: Target) -> Subject | str:
        if "members" not in (result := self.imported[target.module]):
            return f"importing the original {import_failure(result, self._experiment.original)}"
        members = {
            name: about | {"fields": [f for f in self._fields.get(name, []) if f[-1] != ")"]}
            for name, about in result["members"].items()
        }
        if target.name not in members:
            return "it is not there, or cannot be called, once its module is imported"
        programs = [p for p in (self._experiment.original, self._experiment.given) if p]
        uses = Uses([program.tree(target.file) for program in programs])
        recorded = self._recorded[0].get(f"{target.module}:{target.name}", [])
        for steps in recorded:
            uses.add_call(
                f"{target.name}.__init__" if steps[0].startswith("see.new") else target.name,
                steps[0],
            )
        pool = self._pool(target, ())
        state = state_of(target, self.survey, self._change)
        try:
            return subject_of(target, members, uses, pool, recorded, self.lab, state)
        except UnbuildableError as error:
            if recorded:
                calls = [read_probe(steps) for steps in recorded]
                return Subject(target, [], [], [], calls, pool, state)
            return f"no value of the type {error} can be made for it"


def import_failure(result: Result, program: Program) -> str:
    """Say how an import of a program failed."""
    if "ends" in result:
        return f"ends {result['ends']}"
    text = f"raises {result['raises']}: {result['message']}"
    if not result["where"]:
        return text
    file, line = result["where"]
    return f"{text} ({program.name(file)}, line {line})"


def _parts(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.ClassDef) else [node]


def _sandbox(settings: Settings) -> Sandbox:
    if settings.sandbox == "nebius":
        from trueplumb.refactor.sandbox.nebius import NebiusSandbox

        return NebiusSandbox(settings.python)
    return LocalSandbox(settings.python, confined=settings.sandbox == "auto")
