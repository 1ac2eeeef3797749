"""What a candidate edits, and which calls answer for each edit."""

import ast
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from trueplumb.refactor.records import Edit
from trueplumb.refactor.source.counterparts import Counterparts, Key, mentioning
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Survey, Target
from trueplumb.refactor.source.syntax import Function, is_private, own_decorators, parameters_of
from trueplumb.refactor.source.units import Unit, Units

Pair = tuple[list[Unit], list[Unit]]

_MOST_CALLERS = 4
# These bases give a class no method that another could override by chance.
_BARE = ("object", "ABC", "abc.ABC", "Exception", "Generic", "typing.Generic", "Protocol")


class Change:
    """A target answers for its own code, and for what it uses that gets no call of its own.

    That is any constant or import, any new function, and any private one that was not edited or
    whose parameters were. `edits` are the targets that get a verdict, and `due` those of them that
    are probed. `targets` has the candidate's units for all that may be probed.
    """

    def __init__(self, survey: Survey, candidate: Program) -> None:
        self.survey, self.program = survey, candidate
        self.units = Units(candidate, survey.files)
        self.same = Counterparts(survey.units, self.units)
        self.roots = {target: self._offered(target) for target in survey.every}
        self._scope = cache(self._scope_of)
        self._public = frozenset(filter(self._is_public, survey.targets))
        reached = {unit for own in self._public for unit in self.scope(own)[0]}
        private = [t for t in survey.targets if t not in self._public and self._is_alike(t)]
        # What no code of the program calls is there for a library or a framework to call.
        self._public |= {own for own in private if reached.isdisjoint(own.own)}
        direct = [own for own in private if self._is_edited(own) and not own.is_class]
        self._answering = self._public | {*direct}
        answering = (own for own in survey.targets if own in self._answering)
        self.due = sorted(filter(self._differs, answering), key=lambda t: not self._is_edited(t))
        self.callers = {own: self._callers(own) for own in self.due if own not in self._public}
        self.edits = dict(sorted(self._edits(), key=lambda pair: not pair[1].edited))
        spare = [own for callers in self.callers.values() for own in callers]
        spare += [t for t in self.edits if t in self._answering and self.due and self.callees(t)]
        self.targets = {own: self.needed(own) for own in (*self.due, *spare)}

    def scope(self, target: Target) -> Pair:
        """Return each version's units of a target, with those of the helpers that it uses."""
        return self._scope(target, self._public)

    def changed(self, target: Target) -> Pair:
        """Return the units of a target's scope that the other version's lacks."""
        ours, theirs = self.scope(target)
        return self.same.missing(ours, theirs), self.same.missing(theirs, ours)

    def names(self, target: Target) -> set[str]:
        """Return the constants, imports and attributes of a target's scope that may differ."""
        changed = {unit for units in self.changed(target) for unit in units}
        values = [u for units in self.scope(target) for u in units if not u.name]
        # One that only one version uses is mentioned only on lines that differ anyway.
        old, new = ({n for u in units for n in u.binds | u.members} for units in self.scope(target))
        names, count = {n for u in changed for n in u.binds | u.members}, 0
        while count != (count := len(names)):
            names |= {n for unit in values if unit.uses & names for n in unit.binds | unit.members}
        return names & old & new & {name for unit in values for name in unit.binds | unit.members}

    def callees(self, target: Target) -> list[Target]:
        """Return the probed targets that one calls, by any way, and by name."""
        heads = {unit for unit in self.survey.units.every if unit.classes and unit.name}
        called = {*self.survey.units.used(target.own, heads)}
        return [own for own in self.due if own is not target and not called.isdisjoint(own.own)]

    def _offered(self, target: Target) -> list[Unit]:
        """Return what a target's name gives in the candidate, which may import or inherit it."""
        tops = self.units.defining(target.file, target.name)
        if not target.method:
            return tops
        for head in (classes := [*tops]):
            if own := [unit for unit in self.units.members(head) if target.method in unit.members]:
                return own
            classes += [base for base in self.units.bases(head) if base not in classes]
        is_inherited = any(getattr(own.node, "bases", True) for own in tops)
        is_optional = target.method.endswith("__") or (is_inherited and not target.is_private)
        is_optional |= bool(own_decorators(target.node))
        return tops if is_optional else []

    def _is_public(self, target: Target) -> bool:
        """A name that its package keeps to itself may change its parameters, as a private one."""
        if not self.roots[target] or target in self.survey.named:
            return bool(self.roots[target])
        return not target.is_private and (self._is_alike(target) or self.is_exported(target))

    def is_exported(self, target: Target) -> bool:
        """Say whether code outside the program may call a target."""
        files = mentioning(self.survey.original, target.name)
        return not target.is_private and (
            self.survey.units.is_public(target.file, target.name)
            or any(file.endswith("__init__.py") and file != target.file for file in files)
        )

    def _is_alike(self, target: Target) -> bool:
        """Say whether a call of the original means the same to the candidate."""
        old, new = (
            [parameters_of(u.node) for u in own] for own in (target.own, self.roots[target])
        )
        return old == new

    def _is_edited(self, target: Target) -> bool:
        members = self.survey.units.members(target.own[-1]) if target.is_class else []
        members = members + [own for u in self.roots[target] for own in self.units.members(u)]
        fields = (unit for unit in members if not isinstance(unit.node, Function))
        return any(map(self.same.is_rewritten, (*target.own, *fields)))

    def needed(self, target: Target) -> list[Unit]:
        """Return the candidate's units of a target, and all that they depend on."""
        roots = self.roots[target]
        return self.units.needed(roots + self.units.members(roots[-1]) * target.is_class)

    def now(self, target: Target) -> list[Unit]:
        """Return the candidate's units of a target, even under another name."""
        return self.roots[target] or self.same.now(target.own[-1])

    def _scope_of(self, target: Target, answering: frozenset[Target]) -> Pair:
        """Return each version's units of a target, but for those of other `answering` ones."""
        ours, theirs = (self._walked(target, answering, side) for side in (0, 1))
        return [own for own in ours if not ours[own]], [own for own in theirs if not theirs[own]]

    @cache  # noqa: B019 - a change lives as long as its run
    def _stops(self, answering: frozenset[Target], side: int) -> dict[Unit, Target]:
        return {unit: t for t in answering for unit in (self.roots[t] if side else t.own)}

    @cache  # noqa: B019
    def _walked(
        self, target: Target, answering: frozenset[Target], side: int
    ) -> dict[Unit, Target | None]:
        """Return the units that a target runs, each with any other target that answers for it."""
        units, stops = (self.survey.units, self.units)[side], self._stops(answering, side)
        roots = self.now(target) if side else target.own
        if target.is_class and roots:
            roots = roots + [own for own in units.members(roots[-1]) if self._overrides(own, side)]
            members = units.members(roots[0])
            stops = stops | {own: target for own in members if self._is_inner(own, roots[0], side)}
        # An empty set of stops would stand for following annotations too.
        used = units.needed(roots, stops or dict.fromkeys(roots))
        return {unit: None if unit in roots else stops.get(unit) for unit in used}

    def _is_new(self, member: Unit, side: int) -> bool:
        heads = self.survey.units.binding(self.same.home(member), member.owner)
        old = (own.members for head in heads for own in self.survey.units.members(head))
        return bool(side) and member.members.isdisjoint(set[str]().union(*old))

    def _overrides(self, member: Unit, side: int) -> bool:
        """Say whether a new method may run, though no code of the program calls it."""
        if not isinstance(member.node, Function) or not self._is_new(member, side):
            return False
        return bool(own_decorators(member.node)) or is_hook(member, self.units)

    def _is_inner(self, member: Unit, head: Unit, side: int) -> bool:
        """Say whether an attribute concerns only the code that names it."""
        names = [name for name in member.members if not name.endswith("__")]
        is_hidden, is_new = all(map(is_private, names)), self._is_new(member, side)
        if not names or isinstance(member.node, Function) or vars(head.node)["decorator_list"]:
            return False
        if not vars(head.node)["bases"]:
            return is_hidden or is_new
        users = (unit for unit in self.units.every if unit is not member)
        return is_hidden and is_new and any(names[0] in unit.attributes for unit in users)

    def _differs(self, target: Target) -> bool:
        """Say whether other code runs, or the same in another order where that may matter."""
        keys, orders = list[set[Key]](), list[list[Key]]()
        for walked in (self._walked(target, self._answering, side) for side in (0, 1)):
            own = [unit for unit, other in walked.items() if not other]
            called = {(t.label,) for unit, t in walked.items() if t and not unit.owner}
            keys.append(self.same.keys(own) | called)
            run = [u for u in own if not (u.is_import or u.name or u.definitions or u.owner)]
            names = [name for unit in run for name in unit.binds]
            if all(unit.binds for unit in run) and len(names) == len({*names}):
                run = []
            # The order of a class's fields is that of its parameters.
            run += [u for u in own if u.owner and not u.name and target.is_class]
            run.sort(key=lambda unit: (unit.file, unit.node.lineno))
            orders.append([*map(self.same.key, run)])
        return keys[0] != keys[1] or orders[0] != orders[1]

    def _callers(self, target: Target) -> list[Target]:
        """Return the targets that call a private one, the nearest first."""
        places = {
            other: [*walked].index(target.own[-1])
            for other in self.survey.targets
            if other in self._answering and other is not target
            if target.own[-1] in (walked := self._walked(other, self._answering, 0))
            if not other.is_class or not target.method or target.is_private
        }
        near = sorted(places, key=lambda own: (own not in self.due, places[own]))
        most = len(near) if self._adapted(target) == "all" else _MOST_CALLERS
        return [own for at, own in enumerate(near) if at < most or own in self.due]

    def _adapted(self, target: Target) -> Literal["none", "some", "all"]:
        """Say whether "none", "some" or "all" of the code that names a target was edited too."""
        name, every = target.node.name, self.survey.units.every
        users = [
            unit
            for unit in every
            if unit not in target.own and not unit.is_import
            if (name in unit.attributes if target.method else {name, f".{name}"} & unit.uses)
            if not target.method or unit.owner == target.name or unit.attributes[name]
        ]
        edited = self.same.missing(users, self.units.every)
        return "none" if not edited else "all" if len(edited) == len(users) else "some"

    def _edits(self) -> Iterator[tuple[Target, Edit]]:
        for target in self.survey.targets:
            is_edited, now = self._is_edited(target), self.now(target)
            is_lost = not self.roots[target] and self.is_exported(target)
            if is_lost or not (is_edited or target in self.due):
                continue
            edit = Edit(label=target.label, file=target.file, line=target.node.lineno)
            edit.edited, edit.now = is_edited, _moved(target, now, self.program)
            edit.only_raises = _only_raises(target.node)
            if target in self.callers:
                edit.way, edit.adapted = "private", self._adapted(target)
                edit.callers = [own.label for own in self.callers[target]]
            elif target in self.due:
                edit.way = "called"
            elif now and not (target.is_class or self._differs(target)):
                edit.way = "proved"
            elif target in self._answering or target.is_class:
                continue
            else:
                users = (
                    t for t in self.due if target.own[-1] in self._scope(t, self._answering)[0]
                )
                edit.way, edit.callers = "through", [own.label for own in users]
                is_used = any(target.own[-1] in self.scope(own)[0] for own in self._public)
                if not edit.callers and (is_used or not now):
                    continue
            yield target, edit


def is_hook(method: Unit, units: Units) -> bool:
    """Say whether a method may take the place of an inherited one, or be found by its name."""
    if units.may_look_up(method.name):
        return True
    is_used = any(method.name in own.attributes for own in units.every if own is not method)
    for head in (classes := units.binding(method.file, method.owner)):
        bases, named = units.bases(head), getattr(head.node, "bases", ())
        if any(method.name in own.members for base in bases for own in units.members(base)):
            return True
        if sum(ast.unparse(base).partition("[")[0] not in _BARE for base in named) > len(bases):
            return not is_used or not is_private(method.name)
        classes += [base for base in bases if base not in classes]
    return False


def _only_raises(node: ast.stmt) -> bool:
    body = getattr(node, "body", [])
    ends = (own for own in ast.walk(node) if isinstance(own, ast.Return | ast.Yield))
    return bool(body) and isinstance(body[-1], ast.Raise) and not any(ends)


def _moved(target: Target, now: Sequence[Unit], program: Program) -> str | None:
    """Return a target's new name, if it has one."""
    if not now or not (unit := now[0]).name or (target.method and unit.classes):
        return None
    name = ".".join(filter(None, (unit.owner, unit.name)))
    name = name if unit.file == target.file else f"{program.module(unit.file)}.{name}"
    return None if name == target.qualname else name
