"""The parts of a change that no probe of a function can examine. They are read from the text."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from trueplumb.phrases import listed
from trueplumb.refactor.records import Doubt
from trueplumb.refactor.source.change import Change, is_hook
from trueplumb.refactor.source.counterparts import is_version, mentioning
from trueplumb.refactor.source.program import is_of_tests
from trueplumb.refactor.source.syntax import Import, decorators, names_in, own_decorators
from trueplumb.refactor.source.units import Unit, Units
from trueplumb.refactor.unseen.order import reordered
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
            doubts += reordered(change, lambda unit: self._acts(unit, self._before))
            doubts += [*self._redirected(), *self._read_docstrings()]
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

    def _read_docstrings(self) -> Iterator[Doubt]:
        """A module's docstring is code to a function that is given it, such as docopt."""
        for file in self._change.survey.files:
            old, new = (own.tree(file) for own in (self._original, self._change.program))
            is_read = re.search(r"(?<!print)\(__doc__[,)]", self._original.source(file))
            if is_read and ast.get_docstring(old) != ast.get_docstring(new):
                text = f"{file}: its docstring changed, and the code reads it."
                yield Doubt(cause="outside", text=text)

    def _redirected(self) -> Iterator[Doubt]:
        """Say which exports lead to another definition, while the first is still there."""
        before, after = self._before, self._after
        for unit in (own for own in before.every if own.is_import and own.binds):
            (name,), old = unit.binds, before.origin(unit)
            is_export = unit.file.endswith("__init__.py") or name in before.listed_in_all(unit.file)
            for new in {after.origin(own) for own in after.binding(unit.file, name)} - {old, ""}:
                if is_export and self._is_dropped(unit) and all(map(self._is_defined, (old, new))):
                    text = f"{unit.file} exports {new} as {name}, in the place of {old}."
                    yield Doubt(cause="value", text=text)

    def _is_defined(self, origin: str) -> bool:
        program, (module, _, name) = self._change.program, origin.rpartition(".")
        files = [file for file in mentioning(program, name) if program.module(file) == module]
        return any(name in own.binds and not own.is_import for own in Units(program, files).every)

    def _lost_targets(self) -> Iterator[Doubt]:
        change = self._change
        for target in (own for own in change.survey.targets if not change.roots[own]):
            if target.method and not self._after.binding(target.file, target.name):
                continue
            now, name = change.same.now(target.own[-1]), target.node.name
            # Other code may still look it up, or a decorator may have registered it.
            is_left = not now and (own_decorators(target.node) or self._is_named(name))
            is_left = is_left or (bool(target.method) and is_hook(target.own[-1], self._before))
            is_left = is_left or (not now and self._before.may_look_up(name))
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
        stars = {own.file for own in self._after.every if own.is_import and not own.binds}
        for unit in (*units, *filter(self._is_dropped, imports)):
            file, names = self._change.program.name(unit.file), listed(sorted(unit.binds))
            if lost := self._lost(unit):
                text = f"{file} no longer exports {listed(sorted(lost))}."
                yield Doubt(cause="lost_name", text=text)
            elif self._acts(unit, self._before):
                lines = {own.node.lineno for own in self._after.every if own.file == unit.file}
                yield _outside(file if unit.node.lineno in lines else unit.file, unit)
            elif unit.file not in stars and (needed := self._still_used(unit)):
                text = f"{file} no longer has {listed(needed)}, which it still uses."
                yield Doubt(cause="lost_name", text=text)
            elif isinstance(unit.node, Import) and _registers(unit, self._before, self._after):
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

    def _still_used(self, unit: Unit) -> list[str]:
        """Return the names that went with a unit, and that code outside the functions reads."""
        after = self._after
        names = (n for n in unit.binds if not (after.binding(unit.file, n) or hasattr(builtins, n)))
        every = (own for own in after.every if own.file == unit.file and not own.name)
        values = (own.node.value for own in every if isinstance(own.node, ast.Assign | ast.Expr))
        gone = {*names}
        return sorted(gone & names_in(*values) if gone and unit.is_import else ())

    def _is_dropped(self, unit: Unit) -> bool:
        kept = self._after.binding(unit.file, min(unit.binds, default=""))
        return self._before.origin(unit) not in map(self._after.origin, kept)

    def _come(self, units: Sequence[Unit]) -> Iterator[Doubt]:
        for unit in (own for own in self._after.every if own.is_import):
            if unit.file in self._original.files and _registers(unit, self._after, self._before):
                file, does = self._change.program.name(unit.file), "more than define names"
                text = f"{file} has a new `{ast.unparse(unit.node)}`, which does {does}."
                yield Doubt(cause="outside", text=text)
        for unit in units:
            file, names = self._change.program.name(unit.file), sorted(unit.binds)
            if setting := self._new_setting(unit):
                text = f"{file}: no code uses the new {setting}, so a library may read it."
                yield Doubt(cause="outside", text=text)
            if setting or unit.owner:
                continue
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

    def _new_setting(self, unit: Unit) -> str | None:
        """Return the name of a new public value that nothing mentions, as a framework's setting."""
        match unit.node:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name), value=ast.expr()):
                name = min(unit.binds | unit.members)
            case _:
                return None
        if name[0] == "_" or is_housekeeping(unit) or is_version(unit):
            return None
        home, before = self._change.same.home(unit), self._before
        if unit.owner:
            heads = before.binding(home, unit.owner)
            is_old = any(name in own.members for head in heads for own in before.members(head))
            # A field that is declared with its type is a parameter, as a rule.
            is_new = bool(heads) and not is_old and isinstance(unit.node, ast.Assign)
        else:
            is_new = not before.binding(home, name)
        return name if is_new and _is_unread(name, self._after) else None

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
        if name == "*" or _is_read(unit, self._before):
            return False
        if alias.asname and (is_public if isinstance(node, ast.ImportFrom) else name[0] == "_"):
            return True
        lines = self._original.source(unit.file).split("\n")
        return any(_MEANT.search(lines[own.lineno - 1]) for own in (node, alias))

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
        return not is_housekeeping(unit) and ("I/O" in unit.risks or _only_calls(unit, units))


def _is_unread(name: str, units: Units) -> bool:
    return not mentioning(units.program, name, after=r"\b(?! *(:[^=\n]+)?=[^=])")


def _only_calls(unit: Unit, units: Units) -> bool:
    """Say whether a value that nothing reads is made by a call, which may be there to act."""
    calls = (node.func for node in unit.nodes if isinstance(node, ast.Call))
    makers = (own for name in names_in(*calls) for own in units.binding(unit.file, name))
    origins = {units.origin(own).partition(".")[0] for own in makers}
    is_foreign = bool(unit.binds and origins - sys.stdlib_module_names)
    return is_foreign and all(_is_unread(name, units) for name in unit.binds)


def _registers(unit: Unit, units: Units, others: Units) -> bool:
    """Say whether an import that `others` lack is there only to run a module of the program."""
    name = units.origin(unit).rpartition(".")[2]
    kept = (own for own in others.every if own.is_import and own.file == unit.file)
    if _is_read(unit, units) or any(name in others.origin(own).split(".") for own in kept):
        return False
    files = [file for file in units.program.files if f"/{file}".endswith(f"/{name}.py")]
    return any(
        not (own.is_script or own.owner)
        and (not own.binds or any(map(own_decorators, own.definitions)))
        for own in Units(units.program, files).every
    )


def _is_read(unit: Unit, units: Units) -> bool:
    """Say whether a module uses what it imports. `import a.b` is there for `b`."""
    alias = vars(unit.node)["names"][0]
    name = alias.asname or alias.name.rpartition(".")[2]
    others = (own for own in units.every if own is not unit and own.file == unit.file)
    return any(name in own.uses or ("." in alias.name and name in own.attributes) for own in others)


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
