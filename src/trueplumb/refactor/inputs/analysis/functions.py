"""The functions that a walk knows: a file's own, and those that it reaches in other files."""

import ast
from collections.abc import Iterator

from trueplumb.refactor.inputs.analysis.scopes import Module, Scope
from trueplumb.refactor.source.syntax import Definition, Function

# So many calls away from the file, and so many definitions of other files, are followed.
_FARTHEST, _MOST = 2, 40
# In a large file, so many of a function's callers are walked with it.
_MOST_USERS = 6


class Functions:
    """`scopes` go by the name of a function, by "Class.method", or by "Class.Base.method".

    Unless the file is walked `whole`, its definitions are added as they are needed or called.
    `documented` are those of its own whose docstrings are yet to be read.
    """

    def __init__(self, module: Module, *, whole: bool) -> None:
        self._module, self.scopes = module, dict[str, Scope]()
        self._waiting: dict[str, Scope] = {}
        self._distances = {module.file: 0}
        self._needed, self._outside = set[str](), 0
        self._defined: dict[str, tuple[Module, Definition]] = {}
        self.documented: list[ast.Module | Definition] = [module.tree]
        for node in module.tree.body:
            if whole and isinstance(node, Definition):
                self._add(module, node)

    def taken(self) -> dict[str, Scope]:
        """Return those that were added since this was last asked."""
        waiting, self._waiting = self._waiting, {}
        return waiting

    def inner(self, node: Function, outer: Scope | None) -> str:
        """Add a function that lies in another, and return its name."""
        self.scopes[node.name] = Scope(node, outer.module if outer else self._module)
        return node.name

    def keywords(self, name: str) -> dict[str, bool]:
        """Return the parameters that a call may name, and whether each has a default."""
        args = self.scopes[name].node.args
        first = len(args.args) - len(args.defaults)
        named = zip(args.kwonlyargs, args.kw_defaults, strict=True)
        placed = {arg.arg: at >= first for at, arg in enumerate(args.args)}
        return placed | {arg.arg: default is not None for arg, default in named}

    def need(self, name: str) -> bool:
        """Add a definition from anywhere, with the methods that it inherits. Say if any is new."""
        if name in self._needed or (name in self.scopes and name not in self._defined):
            return False
        self._needed.add(name)
        self._outside = min(self._outside, _MOST // 2)
        for node in self._module.with_users(name, _MOST_USERS):
            if node.name not in self._defined:
                self._add(self._module, node)
        homes = [self._module.imports.get(name, ("",))[0], *sorted(self._module.program.tops())]
        found = (self._module.find(name, home) for home in homes)
        if name not in self._defined and (own := next(filter(None, found), None)):
            self._add(*own)
        for module, base in self._bases(*self._defined[name]) if name in self._defined else ():
            for node in (own for own in base.body if isinstance(own, Function)):
                plain = f"{name}.{node.name}"
                key = f"{name}.{base.name}.{node.name}" if plain in self.scopes else plain
                if key == plain or node.name == "__init__":
                    self.scopes[key] = self._waiting[key] = Scope(node, module, name)
        return bool(self._waiting)

    def callee(self, call: ast.Call, caller: str, kind: str | None) -> str | None:
        """Return the name of what a call runs. It is a method of an instance of `kind`, if any."""
        module = self.scopes[caller].module if caller in self.scopes else self._module
        match call.func:
            case ast.Attribute(ast.Call(ast.Name("super")), method):
                self.need(owner := caller.partition(".")[0])
                keys = [
                    k for k in self.scopes if k.startswith(f"{owner}.") and k.endswith(f".{method}")
                ]
                return next(iter(keys[keys.index(caller) + 1 :]), None) if caller in keys else None
            case ast.Attribute(attr=method) if kind is not None:
                if f"{kind}.{method}" not in self.scopes:
                    self.need(kind)
                names = [f"{kind}.{method}"]
            case ast.Name(name) | ast.Attribute(ast.Name(), name):
                if not self._reach(module, call.func) and isinstance(call.func, ast.Attribute):
                    return None
                names = [name, f"{name}.__init__"]
            case _:
                return None
        return next((name for name in names if name in self.scopes), None)

    def _reach(self, module: Module, node: ast.expr) -> bool:
        """Add what a name stands for in another file, and say whether that is known."""
        distance = self._distances.get(module.file, _FARTHEST) + 1
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        found = resolved(module, node)
        if found is None or found[1].name != name:
            return False
        if name not in self._defined and distance <= _FARTHEST and self._outside < _MOST:
            self._distances.setdefault(found[0].file, distance - (found[0] is module))
            self._outside += 1
            self._add(*found)
        return name in self._defined and self._defined[name][1] is found[1]

    def _add(self, module: Module, node: Definition) -> None:
        self._defined[node.name] = module, node
        is_class = isinstance(node, ast.ClassDef)
        if module is self._module:
            self.documented += [node, *(own for own in node.body if isinstance(own, Definition))]
        for own in node.body if is_class else [node]:
            if isinstance(own, Function):
                name = f"{node.name}.{own.name}" if is_class else own.name
                self.scopes[name] = self._waiting[name] = Scope(own, module, node.name * is_class)

    def _bases(
        self, module: Module, node: Definition, depth: int = 0
    ) -> Iterator[tuple[Module, Definition]]:
        for base in getattr(node, "bases", ()) if depth < 5 else ():
            if found := resolved(module, base.value if isinstance(base, ast.Subscript) else base):
                yield found
                yield from self._bases(*found, depth + 1)


def resolved(module: Module, node: ast.expr) -> tuple[Module, Definition] | None:
    """Return the program's definition that a name, or a module's attribute, stands for."""
    match node:
        case ast.Name(name) if name in module.defined:
            return module, module.defined[name]
        case ast.Name(name) if name in module.imports:
            return module.find(module.imports[name][1], module.imports[name][0])
        case ast.Attribute(ast.Name(owner), name) if owner in module.imports:
            return module.find(name, ".".join(filter(None, module.imports[owner])))
    return None
