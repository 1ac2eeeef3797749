"""What a module offers to other code besides its functions: its public values."""

from collections.abc import Iterator, Mapping, Sequence

from trueplumb.phrases import listed
from trueplumb.refactor.sandbox.lab import Result
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.units import Units, definitions


def changed_values(
    original: Program,
    files: Sequence[str],
    units: tuple[Units, Units],
    imports: tuple[Mapping[str, Result], Mapping[str, Result]],
) -> Iterator[str]:
    """Say which public values differ once each version is imported, or may differ.

    What is no plain data, or lies in a module that cannot be imported, compares by its text.
    """
    for file in files:
        ours, theirs = (own.get(original.module(file), {}).get("values", {}) for own in imports)
        assigned = {
            name
            for unit in units[0].every
            if unit.file == file and not (unit.is_import or unit.is_script)
            for name in unit.binds
            if not any(any(definitions(own.node)) for own in units[0].binding(file, name)[:1])
        }
        different, unknown = [], []
        for name in sorted(assigned):
            if not units[0].is_public(file, name) or not units[1].binding(file, name):
                continue
            old, new = ([unit.text for unit in own.binding(file, name)[:1]] for own in units)
            if ours.get(name) is None or theirs.get(name) is None:
                unknown += [name] if old != new else []
            elif ours[name] != theirs[name]:
                different.append(name)
        if different:
            yield f"{file}: the value of {listed(different)} changed, which any importer would see."
        if unknown:
            yield f"{file}: {listed(unknown)} changed, and its own value was not compared."
