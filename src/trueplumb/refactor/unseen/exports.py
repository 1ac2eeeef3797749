"""What other code may rely on though no call shows it: public values, and the traits of classes."""

import re
from collections.abc import Iterator, Sequence

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.records import Pin
from trueplumb.refactor.sandbox.side import Side
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.survey import Survey, Target


def changed_values(survey: Survey, change: Change, ours: Side, theirs: Side) -> Iterator[str]:
    """Say which public values differ once each version is imported, or may differ.

    What is no plain data, or lies in a module that cannot be imported, compares by its text.
    """
    for file in () if survey.wanted else survey.files:
        module, different, unknown = survey.original.module(file), [], []
        old, new = (side.imports.get(module, {}).get("values", {}) for side in (ours, theirs))
        units = (unit for unit in survey.units.every if not (unit.is_import or unit.is_script))
        for name in sorted({name for unit in units if unit.file == file for name in unit.binds}):
            was, now = survey.units.binding(file, name)[0], change.units.binding(file, name)
            if was.definitions or not now or not survey.units.is_public(file, name):
                continue
            if old.get(name) is None or new.get(name) is None:
                unknown += [name] if was.text != now[0].text else []
            elif old[name] != new[name]:
                different.append(name)
        if different:
            yield f"{file}: the value of {listed(different)} changed, which any importer would see."
        if unknown:
            yield f"{file}: {listed(unknown)} changed, and its own value was not compared."


def lost_traits(target: Target, pins: Sequence[Pin], ours: Side, theirs: Side) -> Iterator[str]:
    """Say what the rewrite loses of a target, or of a class that its callers may meet through it.

    Those are the public classes that it uses, and any whose instances the pins show.
    """
    old, new = ours.traits, theirs.traits
    texts = " ".join(text for pin in pins for seen in pin.seen for text in seen.values())
    met = {target.name, *re.findall(r"(\w+)[(.]", texts)}
    met |= {name for unit in target.units for name in unit.classes if not name.startswith("_")}
    for module, classes in old.items():
        for name in sorted(classes.keys() & met):
            # A class may have moved. One that is gone, and was met, shows in what a call does.
            is_target = (module, name) == (target.module, target.name)
            places = [new.get(module, {}), *([{name: []}] if is_target else new.values()), classes]
            kept = next(own[name] for own in places if name in own)
            if lost := [shortened(trait, 100) for trait in classes[name] if trait not in kept]:
                met.remove(name)
                whose = "the original" if name == target.name else f"the original's {name}"
                yield f"only {whose} {' and '.join(lost[:4])}, which a caller may rely on"
