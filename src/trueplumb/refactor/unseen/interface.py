"""What other code may rely on, and ordinary probes miss: signatures, values and traits."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.records import Doubt, Pin
from trueplumb.refactor.sandbox.lab import Steps, length
from trueplumb.refactor.search.setup import Side
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.counterparts import is_version
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.unseen.gaps import is_housekeeping, only_imports

# A function or a class, as `guest.reflection` describes it.
About = Mapping[str, Any]
Parameters = Sequence[Mapping[str, Any]]

_MOST_BY_NAME = 12
_RECORD = re.compile(r"'(namedtuple|NamedTuple|TypedDict|Enum|IntEnum)'")


def further_probes(name: str, ours: About, theirs: About, pins: Sequence[Steps]) -> list[Steps]:
    """Return pins that name each moved parameter."""
    probes = list[Steps]()
    for callee, (old, new) in _signatures(name, ours, theirs).items():
        for at, parameter in enumerate(old):
            kept = new[at] if at < len(new) else {}
            is_kept = kept.get("name") == parameter["name"] and kept["named"]
            if parameter["named"] and not is_kept and not parameter["name"].startswith("_"):
                named = (_by_name(steps, name, callee, old, at) for steps in pins)
                probes += sorted(filter(None, named), key=length)[:_MOST_BY_NAME]
    return probes


def changes(name: str, ours: About, theirs: About) -> Iterator[Doubt]:
    """Say what a caller could write for the original, and not with the same meaning now."""
    return (Doubt(cause="signature", text=text) for text in _changes(name, ours, theirs))


def _changes(name: str, ours: About, theirs: About) -> Iterator[str]:
    for callee, (old, new) in _signatures(name, ours, theirs).items():
        by_name, forms = {own["name"]: own for own in new}, {own["form"] for own in new}
        for at, parameter in enumerate(old):
            word = parameter["name"]
            is_keyword = parameter["named"] or parameter["form"] == "keyword"
            kept = by_name.get(word) if is_keyword else new[at] if at < len(new) else None
            if word.startswith("_"):
                continue
            if parameter["form"] in ("many", "keywords"):
                if parameter["form"] not in forms:
                    yield f"{callee} no longer takes any number of {word}"
            elif kept is None or (is_keyword and not (kept["named"] or kept["form"] == "keyword")):
                yield f"{callee} no longer has the parameter {word}"
            elif parameter["optional"] and not kept["optional"]:
                yield f"{callee} no longer has a default for {word}"
            elif parameter["optional"] and parameter["default"] != kept["default"]:
                yield f"the default of {word} in {callee} changed, and no probe showed what it does"


def unfilled(about: About, pins: Sequence[Steps]) -> set[str]:
    """Return `**kwargs`, if no probe fills it. A test's call may, and does not show it."""
    about = about.get("members", {}).get(about.get("method"), about)
    parameters = about.get("parameters", ())
    if any(map(is_case, pins)):
        return set()
    calls = (call_of(step) for steps in pins for step in steps)
    given = {own.arg for call in calls for own in call.keywords} - {p["name"] for p in parameters}
    return {own["name"] for own in parameters if own["form"] == "keywords" and not given}


def _signatures(name: str, ours: About, theirs: About) -> dict[str, tuple[Parameters, Parameters]]:
    """Pair the parameters of a function, of a class, or of the one method that is examined."""
    if (member := ours.get("method")) not in (None, "__init__", "__new__"):
        ours, theirs = (own.get("members", {}).get(member, {}) for own in (ours, theirs))
        # Python passes a special method its arguments by their places.
        is_special = member.endswith("__") and member != "__call__"
        if is_special or "parameters" not in ours.keys() & theirs.keys():
            return {}
        name = f"{name}.{member}"
    return {name: (ours.get("parameters", []), theirs.get("parameters", []))}


def _by_name(steps: Steps, name: str, callee: str, parameters: Parameters, first: int) -> Steps:
    """Cut a probe at its first call that can name its arguments from `first` on, and name them."""
    for at, step in enumerate(steps):
        call = call_of(step)
        match call:
            case ast.Call(ast.Attribute(attr="method"), [ast.Constant(method), *_]):
                called = f"{name}.{method!s}"
            case _:
                called = ast.unparse(call.args[0]).removeprefix("m.") if call.args else ""
        placed = call.args[1 + first :]
        names = [own["name"] for own in parameters[first:] if own["named"]]
        if called == callee and 0 < len(placed) <= len(names):
            call.args = call.args[: 1 + first]
            call.keywords[:0] = map(ast.keyword, names, placed)
            return [*steps[:at], ast.unparse(call)]
    return []


def changed_values(change: Change, ours: Side, theirs: Side) -> Iterator[Doubt]:
    """Say which public values differ once each version is imported, or may differ.

    What is no plain data, or lies in a module that cannot be imported, compares by its text.
    """
    survey, same = change.survey, change.same
    for file in () if survey.wanted else survey.files:
        module, different, unknown = survey.original.module(file), [], []
        old, new = (side.imports.get(module, {}).get("values", {}) for side in (ours, theirs))
        units = (unit for unit in survey.units.every if not (unit.is_import or unit.is_script))
        for name in sorted({name for unit in units if unit.file == file for name in unit.binds}):
            was, now = survey.units.binding(file, name), change.units.defining(file, name)
            is_aside = was[0].definitions or is_version(was[0]) or is_housekeeping(was[0])
            is_aside = is_aside or only_imports(was[0])
            if is_aside or not now or not survey.units.is_public(file, name):
                continue
            if old.get(name) is None or new.get(name) is None:
                is_alike = _RECORD.search(was[0].text) and _record(ours, module, name) == _record(
                    theirs, module, name
                )
                unknown += [] if is_alike or same.keys(was) == same.keys(now) else [name]
            elif old[name] != new[name]:
                # The same code may make another text, of the version or of the sandbox's folders.
                used = survey.units.used(was)
                is_made = any(map(is_version, used)) or re.match(r"(\w*Path\()?'/", old[name])
                different += (
                    [] if is_made and not same.missing(used, change.units.every) else [name]
                )
        if different:
            text = (
                f"{file}: the value of {listed(different)} changed, which any importer would see."
            )
            yield Doubt(cause="value", text=text)
        if unknown:
            text = f"{file}: {listed(unknown)} changed, and its own value was not compared."
            yield Doubt(cause="value", text=text)


def _record(side: Side, module: str, name: str) -> object:
    """Return all that there is to a class that a call made, and that has no code of its own."""
    if (about := side.imports.get(module, {}).get("members", {}).get(name)) is None:
        return side
    fields = [(own["name"], own["default"]) for own in about.get("parameters", ())]
    return fields, side.traits.get(module, {}).get(name)


def lost_traits(
    change: Change, target: Target, pins: Sequence[Pin], ours: Side, theirs: Side
) -> Iterator[Doubt]:
    """Say what the rewrite loses of a class, or of one that a function's callers may meet.

    Those are the classes that it uses or whose instances the pins show, if they have no verdict of
    their own.
    """
    old, new = ours.traits, theirs.traits
    texts = " ".join(text for pin in pins for seen in pin.seen for text in seen.values())
    met = {*re.findall(r"(\w+)[(.]", texts)}
    met |= {name for unit in target.units for name in unit.classes if not name.startswith("_")}
    judged = {own.name for own in change.survey.targets if own.is_class and not own.is_private}
    met = (met - judged - {target.name}) | ({target.name} if target.is_class else set())
    for module, classes in old.items():
        for name in sorted(classes.keys() & met):
            # A class may have moved. One that is gone, and was met, shows in what a call does.
            is_target = (module, name) == (target.module, target.name)
            places = [new.get(module, {}), *([{name: []}] if is_target else new.values()), classes]
            kept = next(own[name] for own in places if name in own)
            if lost := [shortened(trait, 100) for trait in classes[name] if trait not in kept]:
                met.remove(name)
                whose = "the original" if name == target.name else f"the original's {name}"
                text = f"only {whose} {' and '.join(lost[:4])}, which a caller may rely on"
                yield Doubt(cause="trait", text=text)
