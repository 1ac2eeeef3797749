"""The parts of a change that no probe of a function can examine. They are read from the text."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from trueplumb.phrases import listed
from trueplumb.refactor.records import Doubt
from trueplumb.refactor.source.change import Change, is_hook
from trueplumb.refactor.source.counterparts import mentioning
from trueplumb.refactor.source.program import is_of_tests
from trueplumb.refactor.source.syntax import Import, decorators, names_in, own_decorators
from trueplumb.refactor.source.units import Unit, Units
from trueplumb.refactor.unseen.world import DECLARING

# Assignments that call one of these, or nothing, make data whose contents can be compared.
_PLAIN = ("", "dict", "list", "set", "defaultdict", "OrderedDict", "Counter", "deque")
# These values serve their own module, whatever their names.
_HOUSEKEEPING = ("getLogger", "get_logger", "TypeVar", "ParamSpec", "TypeVarTuple")
_OF_A_TYPE = re.compile(
    r"(typing\.|t\.)?(Union|Optional|Callable|Literal|Mapping|Sequence|Iterable|Awaitable"
    r"|(?i:list|dict|set|tuple|type))\[.*\]( \| .*)?|(\w+ \| )+(None|str|int|float|bytes)"
)
# How an author tells a linter that an unused import is meant.
_MEANT = re.compile(r"#.*(noqa(?!:)|F401|unused-?import|W0611|side.effect)", re.IGNORECASE)
_OF_TYPES, _OF_PROSE = ("py.typed", ".pyi"), (".md", ".rst")


class Gaps:
    """Its `doubts`, and `notes` on what is new. `data` are changed files beside the program."""

    def __init__(self, change: Change, data: Sequence[str]) -> None:
        survey, same = change.survey, change.same
        self._change, self._before, self._after = change, survey.units, change.units
        self._original, self.notes = survey.original, list[str]()
        scopes = (change.scope(target) for target in change.due)
        self._covered = {unit for pair in scopes for units in pair for unit in units}
        doubts = [*self._lost_targets()]
        if not survey.wanted:
            doubts += self._gone(same.missing(self._before.every, self._after.every))
            doubts += self._come(same.missing(self._after.every, self._before.every))
        if files := [*self._data(data)]:
            what = listed(dict.fromkeys(files), most=3)
            doubts.append(Doubt(cause="data", text=f"What changed in {what} was not examined."))
        self.doubts = [*{doubt.text: doubt for doubt in doubts}.values()]
        self.notes = [*dict.fromkeys(self.notes)]

    def _data(self, data: Sequence[str]) -> Iterator[str]:
        change, original = self._change, self._original
        differing = (f for f in original.differing(change.program) if not original.is_code(f))
        for file in (*(f for f in differing if not f.endswith(_OF_TYPES)), *data):
            name = PurePosixPath(file).name
            if change.survey.wanted:
                units = (unit for target in change.survey.targets for unit in target.units)
                yield from [file] if any(name in unit.text for unit in units) else []
            elif not (is_of_tests(file) or file.endswith(_OF_PROSE)) or mentioning(original, name):
                yield file

    def _lost_targets(self) -> Iterator[Doubt]:
        change = self._change
        for target in (own for own in change.survey.targets if not change.roots[own]):
            if target.method and not self._after.binding(target.file, target.name):
                continue
            now, name = change.same.now(target.own[-1]), target.node.name
            # Other code may still look it up, or a decorator may have registered it.
            is_left = not now and (own_decorators(target.node) or self._is_named(name))
            is_left = is_left or (bool(target.method) and is_hook(target.own[-1], self._before))
            if change.is_exported(target) or target in change.survey.named or is_left:
                other = f"{change.program.module(now[-1].file)}.{now[-1].name}" if now else ""
                moved = f" (it became {other})" if now else ""
                text = f"The rewrite has no {target.label}{moved}, so any caller elsewhere"
                text += " would break."
                yield Doubt(cause="lost_name", text=text)

    def _is_named(self, name: str) -> bool:
        """Say whether the rewrite's code mentions a name that it defines nowhere."""
        program = self._change.program
        if mentioning(program, name, r"\b(def|class) +") or mentioning(program, name, after=" ="):
            return False
        return bool(mentioning(program, name, r"(?m)^[^#\n]*\b"))

    def _gone(self, units: Sequence[Unit]) -> Iterator[Doubt]:
        imports = [own for own in self._before.every if own.is_import and own not in units]
        for unit in (*units, *filter(self._is_dropped, imports)):
            file, names = self._change.program.name(unit.file), listed(sorted(unit.binds))
            if lost := self._lost(unit):
                text = f"{file} no longer exports {listed(sorted(lost))}."
                yield Doubt(cause="lost_name", text=text)
            elif self._acts(unit, self._before):
                yield _outside(unit.file, unit)
            elif isinstance(unit.node, Import) and self._registers(unit, unit.node):
                does = "which does more at import than define names"
                yield Doubt(cause="outside", text=f"{file} no longer imports {names}, {does}.")
            elif isinstance(unit.node, Import) and self._is_meant(unit, unit.node):
                text = (
                    f"{file} no longer has `{ast.unparse(unit.node)}`, which it did not use "
                    "itself, and so had for other code or for its effect."
                )
                yield Doubt(cause="lost_name", text=text)
        # A value that moved to another file is the same, but is no longer to be had from its own.
        for unit in self._before.every:
            if unit not in units and not unit.is_import and (lost := self._lost(unit)):
                text = f"{unit.file} no longer exports {listed(sorted(lost))}."
                yield Doubt(cause="lost_name", text=text)

    def _is_dropped(self, unit: Unit) -> bool:
        kept = self._after.binding(unit.file, min(unit.binds, default=""))
        return self._before.origin(unit) not in map(self._after.origin, kept)

    def _come(self, units: Sequence[Unit]) -> Iterator[Doubt]:
        for unit in (unit for unit in units if not unit.owner):
            file, names = self._change.program.name(unit.file), sorted(unit.binds)
            public = listed(name for name in names if not name.startswith("_"))
            is_new = not any(self._before.binding(self._change.same.home(unit), n) for n in names)
            if self._acts(unit, self._after):
                yield _outside(file, unit)
            elif unit.is_import or unit in self._covered or not is_new:
                continue
            elif not all(map(_only_declared, unit.definitions)):
                what = f"what the decorator of {listed(names)} does with it"
                yield Doubt(cause="decorator", text=f"{file}: {what} was not examined.")
            elif public and not is_housekeeping(unit):
                self.notes.append(f"{file}: there is nothing to compare the new {public} with.")

    def _lost(self, unit: Unit) -> set[str]:
        """Return the public values and the exports that went with one of the original's units."""
        file, listing = unit.file, self._before.listed_in_all(unit.file)
        if "__all__" in unit.binds:
            return listing - self._after.listed_in_all(file)
        names = {name for name in unit.binds if not self._after.binding(file, name)}
        if not names or unit.definitions or unit.is_script:
            return set()
        if is_housekeeping(unit) or only_imports(unit):
            # A package imports its own members for other modules' sake.
            is_own = self._before.origin(unit).partition(".")[0] in self._before.tops
            gathers = file.endswith("__init__.py") and isinstance(unit.node, ast.ImportFrom)
            return {n for n in names if n in listing or (gathers and is_own and n[0] != "_")}
        return {n for n in names if self._before.is_public(file, n) or n == "__version__"}

    def _registers(self, unit: Unit, node: Import) -> bool:
        """Say whether a dropped import was there only to run one of the program's modules."""
        name = node.names[0].name.rpartition(".")[2]
        kept = (own for own in self._after.every if own.is_import and own.file == unit.file)
        if self._is_read(unit, name) or any(name in own.text for own in kept):
            return False
        files = [file for file in self._original.files if f"/{file}".endswith(f"/{name}.py")]
        return any(
            not (own.is_script or own.owner)
            and (not own.binds or any(map(own_decorators, own.definitions)))
            for own in Units(self._original, files).every
        )

    def _is_meant(self, unit: Unit, node: Import) -> bool:
        """Say whether a dropped import that its module does not use is plainly no leftover.

        It is if it gives a member a public name or a module a private one, or a comment says so.
        A member that came from one of the program's modules may have moved, and still be on offer.
        """
        (alias,), name = node.names, min(unit.binds, default="*")
        is_kept = any(repr(alias.name) in own.text for own in self._after.binding(unit.file, name))
        if is_kept and self._before.origin(unit).partition(".")[0] in self._before.tops:
            return False
        is_public = self._before.is_public(unit.file, name)
        if alias.asname == alias.name:
            return is_public
        if name == "*" or self._is_read(unit, name):
            return False
        if alias.asname and (is_public if isinstance(node, ast.ImportFrom) else name[0] == "_"):
            return True
        lines = self._original.source(unit.file).split("\n")
        return any(_MEANT.search(lines[own.lineno - 1]) for own in (node, alias))

    def _is_read(self, unit: Unit, name: str) -> bool:
        others = (own for own in self._before.every if own is not unit)
        return any(own.file == unit.file and name in own.uses for own in others)

    def _acts(self, unit: Unit, units: Units) -> bool:
        """Say whether a statement may do more at import than prepare what the functions use."""
        if unit.owner or unit.is_import:
            return False
        if unit.is_script or not (unit.binds or unit in self._covered):
            return True
        if unit.definitions or only_imports(unit):
            return False
        for node in unit.nodes:
            match node:
                case ast.Expr(ast.Call(ast.Name())) if node is unit.node:
                    return True
                case ast.Expr(ast.Call(ast.Attribute(owner))) | (
                    ast.Attribute(owner, ctx=ast.Store()) | ast.Subscript(owner, ctx=ast.Store())
                ):
                    makers = (u for n in names_in(owner) for u in units.binding(unit.file, n)[:1])
                    if any(_callee(maker) not in _PLAIN for maker in makers):
                        return True
        return not is_housekeeping(unit) and "I/O" in unit.risks


def is_housekeeping(unit: Unit) -> bool:
    """Say whether a statement only makes a logger, or a name for a type."""
    match unit.node:
        case ast.AnnAssign(annotation=hint) if ast.unparse(hint).endswith("TypeAlias"):
            return True
        case ast.Assign(value=ast.Subscript() | ast.BinOp() as value):
            return bool(_OF_A_TYPE.fullmatch(ast.unparse(value)))
    return type(unit.node).__name__ == "TypeAlias" or _callee(unit) in _HOUSEKEEPING


def only_imports(unit: Unit) -> bool:
    """Say whether a statement does no more than import, perhaps by trial or by Python's version."""
    statements = (node for node in unit.nodes if isinstance(node, ast.stmt))
    return all(isinstance(node, Import | ast.Try | ast.If | ast.Pass) for node in statements)


def _only_declared(node: ast.stmt) -> bool:
    """Say whether a definition's decorators do no more than add a route or a command."""
    names = (name for own, name in decorators(node) if own in own_decorators(node))
    return all(DECLARING.fullmatch(ast.unparse(name).rpartition(".")[2]) for name in names)


def _outside(file: str, unit: Unit) -> Doubt:
    text = (
        f"{file}: code outside any function changed, at line {unit.node.lineno}, and what it does "
        "was not compared."
    )
    return Doubt(cause="outside", text=text)


def _callee(unit: Unit) -> str | None:
    """Return the last name of what an assignment calls, if anything. Another statement has None."""
    if not isinstance(unit.node, ast.Assign | ast.AnnAssign):
        return None
    value = unit.node.value
    return ast.unparse(value.func).rpartition(".")[2] if isinstance(value, ast.Call) else ""
