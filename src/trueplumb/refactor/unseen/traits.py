"""What callers may rely on in a class though no call shows it: its bases, constants and hash."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from trueplumb.phrases import shortened
from trueplumb.refactor.records import Pin
from trueplumb.refactor.sandbox.lab import Result
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.units import Unit, definitions

# By module, and then by class.
Traits = Mapping[str, Mapping[str, Sequence[str]]]


def homes_of(units: Iterable[Unit], program: Program) -> set[str]:
    """Return the modules that define some units' classes. A function may import one late."""
    return {program.module(file) for file, _ in _classes(units)}


def traits_of(imports: Mapping[str, Result]) -> Traits:
    """Return the traits that the imports of a version found."""
    found = (result.get("traits", {}) for result in imports.values())
    return {module: classes for own in found for module, classes in own.items()}


def lost_traits(target: Target, pins: Sequence[Pin], ours: Traits, theirs: Traits) -> Iterator[str]:
    """Say what the rewrite loses of a target, or of a class that its callers may meet through it.

    Those are the public classes that it uses, and any whose instances the pins show.
    """
    texts = " ".join(text for pin in pins for seen in pin.seen for text in seen.values())
    met = {*re.findall(r"(\w+)[(.]", texts)}
    met |= {name for _, name in _classes(target.units) if not name.startswith("_")}
    said = set()
    for module, classes in ours.items():
        for name in sorted(classes.keys() & {*met, target.name}):
            is_target = (module, name) == (target.module, target.name)
            # A class may have moved. One that is gone, and was met, shows in what a call does.
            places = (theirs.get(module, {}), *([] if is_target else theirs.values()))
            kept = next((own[name] for own in places if name in own), None)
            if kept is None and not is_target:
                continue
            lost = " and ".join(
                [shortened(t, 100) for t in classes[name] if t not in (kept or ())][:4]
            )
            if lost and name not in said:
                said.add(name)
                whose = "the original" if name == target.name else f"the original's {name}"
                yield f"only {whose} {lost}, which a caller may rely on"


def kept_classes(ours: Sequence[Unit], theirs: Sequence[Unit]) -> list[str]:
    """Return the classes that both versions define alike, and that use no edited class."""
    new = {unit.text for unit in theirs}
    kept = [unit for unit in ours if unit.text in new]
    edited = {name for _, name in _classes(unit for unit in ours if unit.text not in new)}
    return sorted({name for _, name in _classes(u for u in kept if u.uses.isdisjoint(edited))})


def _classes(units: Iterable[Unit]) -> Iterator[tuple[str, str]]:
    for unit in units:
        own = (node for node in definitions(unit.node) if isinstance(node, ast.ClassDef))
        yield from ((unit.file, node.name) for node in own)
