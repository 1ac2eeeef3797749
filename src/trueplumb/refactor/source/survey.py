"""What there is to examine in a program."""

import difflib
from collections import defaultdict
from collections.abc import Sequence

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Definition, Function, members_of
from trueplumb.refactor.source.units import Unit, Units


class Target:
    """A function or a class of the original, with the `units` that it depends on."""

    def __init__(self, survey: "Survey", file: str, node: Definition, qualified: bool) -> None:
        self.file, self.node, self.name = file, node, node.name
        self.module, self.units = survey.original.module(file), survey.units.needed(file, node.name)
        self.label = f"{self.module}.{node.name}" if qualified else node.name
        members = (own for own in members_of(node) if own is not node)
        self.methods = [own.name for own in members if isinstance(own, Function)]


class Survey:
    """The functions and classes of some files. The `targets` are the `wanted` ones, if any are.

    A private one is examined through its callers, since only they must behave as before.
    """

    def __init__(self, original: Program, files: Sequence[str], wanted: Sequence[str]) -> None:
        self.original, self.files, self.wanted = original, files, wanted
        self.units = Units(original, files)
        units = (unit for unit in self.units.every if not unit.is_script)
        nodes = {(unit.file, node.name): node for unit in units for node in unit.definitions}
        qualified = len({file for file, _ in nodes}) > 1
        self.every = [Target(self, file, node, qualified) for (file, _), node in nodes.items()]
        self.targets = list(dict.fromkeys(t for name in wanted for t in self._named(name)))
        if not wanted:
            public = [target for target in self.every if not target.name.startswith("_")]
            helpers = self.helpers_of(public or self.every) - {*public}
            self.targets = [target for target in self.every if target not in helpers]

    def helpers_of(self, callers: Sequence[Target]) -> set[Target]:
        """Return the targets that one of `callers` needs, and that do not need it in turn."""
        users = defaultdict[Unit, list[Target]](list)
        for caller in callers:
            for unit in caller.units:
                users[unit].append(caller)
        own = (target for target in self.every if target.units)
        return {t for t in own if any(user.units[0] not in t.units for user in users[t.units[0]])}

    def _named(self, wanted: str) -> list[Target]:
        """Find a target by its name or a method's, with or without what holds that."""
        own = {t: [t.name, *(f"{t.name}.{method}" for method in t.methods)] for t in self.every}
        targets = [t for t in own if {wanted, wanted.removeprefix(f"{t.module}.")} & {*own[t]}]
        if targets := targets or [target for target in self.every if wanted in target.methods]:
            return targets
        labels = [target.label for target in self.every]
        near = listed(difflib.get_close_matches(wanted, labels) or labels, most=12)
        raise UsageError(
            f"There is no function or class {quoted(wanted)} in "
            f"{listed(self.files) or 'what changed'}. Name one of: {near or 'none'}."
        )
