"""One side of a comparison: a program in the lab, and what importing it showed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueplumb.refactor.sandbox.lab import Lab, Version
from trueplumb.refactor.source.change import changed_names
from trueplumb.refactor.source.marks import Marks, Place, touched
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.statements import Statements
from trueplumb.refactor.source.survey import Survey, Target
from trueplumb.refactor.source.units import Unit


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
