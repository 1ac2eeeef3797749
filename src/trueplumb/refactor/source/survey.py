"""What there is to examine in a program: its functions, its classes and their methods."""

import ast
import difflib
from collections.abc import Iterator, Sequence
from functools import cached_property

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Definition, Function, is_private, members_of
from trueplumb.refactor.source.units import Unit, Units


class Target:
    """A function, a class, or a `method` of the class `name`. It is written in its `own` units."""

    def __init__(self, survey: "Survey", own: list[Unit], node: Definition) -> None:
        self._units, self.own, self.node, self.file = survey.units, own, node, own[0].file
        self.name, self.method = own[0].owner or node.name, node.name if own[0].owner else None
        self.module = survey.original.module(self.file)
        self.qualname = f"{self.name}.{self.method}" if self.method else self.name
        self.label = f"{self.module}.{self.qualname}" if survey.is_qualified else self.qualname
        self.is_class = isinstance(node, ast.ClassDef)
        self.is_private = is_private(self.name) or is_private(node.name)
        inside = [*(member.node for member in self._units.members(own[-1])), *members_of(node)]
        self.methods = [own.name for own in inside if isinstance(own, Function) and self.is_class]

    @cached_property
    def units(self) -> list[Unit]:
        """Its own units, and all that they depend on."""
        return self._units.needed(self.own + (self._units.members(self.own[-1]) * self.is_class))


class Survey:
    """`every` target of some files. Those to examine are the `wanted` ones, if any are.

    A class that is wanted stands for its methods too. `named` are those that are wanted by name.
    """

    def __init__(self, original: Program, files: Sequence[str], wanted: Sequence[str]) -> None:
        self.original, self.files, self.wanted = original, files, wanted
        self.units = Units(original, files)
        defining = {unit.file for unit in self.units.every if unit.definitions}
        self.is_qualified = len(defining) > 1
        self.every = [*{target.label: target for target in self._targets()}.values()]
        self.named = [target for name in wanted for target in self._named(name)]
        classes = {(target.file, target.name) for target in self.named if target.is_class}
        inside = [target for target in self.every if (target.file, target.name) in classes]
        self.targets = [*dict.fromkeys([*self.named, *inside])] if wanted else self.every

    def offered(self) -> list[Target]:
        """Return the targets that any rewrite must keep, and that have code of their own."""
        public = [own for own in self.targets if not own.is_private or own in self.named]
        methods = {(own.file, own.name) for own in public if own.method}
        return [t for t in public if t.method or (t.file, t.name) not in methods] or self.targets

    def _targets(self) -> Iterator[Target]:
        for unit in (unit for unit in self.units.every if not unit.is_script):
            for node in unit.definitions:
                yield Target(self, self.units.binding(unit.file, node.name), node)
            members = self.units.members(unit) if unit.classes else []
            for name in dict.fromkeys(m.name for m in members if isinstance(m.node, Function)):
                own = [member for member in members if name in member.members]
                yield Target(self, own, next(m.node for m in own if isinstance(m.node, Function)))

    def _named(self, wanted: str) -> list[Target]:
        """Find a target by its name, with or without what holds that."""
        targets = [t for t in self.every if wanted in (t.qualname, f"{t.module}.{t.qualname}")]
        if targets := targets or [target for target in self.every if wanted == target.method]:
            return targets
        labels = [target.label for target in self.every]
        near = listed(difflib.get_close_matches(wanted, labels) or labels, most=12)
        raise UsageError(
            f"There is no function or class {quoted(wanted)} in "
            f"{listed(self.files) or 'what changed'}. Name one of: {near or 'none'}."
        )
