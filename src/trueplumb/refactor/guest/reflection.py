"""Signatures and annotations, as the interpreter has them, in JSON."""

import collections
import collections.abc as abc
import enum
import inspect
import numbers
import os
import re
import sys
import types
import typing
from pathlib import PurePath
from typing import Any

from .descriptions import FUNCTION, OPAQUE, Describer, is_frozen
from .versions import NAMES, Version

Shape = dict[str, Any]
UNKNOWN: Shape = {"is": "unknown"}

_WRITTEN = ("Decimal", "Fraction", "UUID", "date", "datetime", "time", "timedelta")
_SCALARS: dict[Any, str] = {kind: kind.__name__ for kind in (int, float, str, bool, bytes)}
_SCALARS |= {NAMES[name]: name for name in _WRITTEN}
_SCALARS |= {type(None): "None", None: "None", complex: "float"}
_SCALARS |= dict.fromkeys((typing.SupportsInt, typing.SupportsIndex, numbers.Integral), "int")
_SCALARS |= dict.fromkeys((typing.SupportsFloat, numbers.Real, numbers.Number), "float")
_SCALARS |= {os.PathLike: "path", numbers.Rational: "Fraction"}
_ANYTHING = (object, Any, inspect.Parameter.empty, abc.Hashable)
_COLLECTIONS: dict[Any, str] = {
    **dict.fromkeys((list, abc.MutableSequence), "list"),
    **dict.fromkeys((abc.Sequence, abc.Collection, abc.Reversible, abc.Sized), "sequence"),
    **dict.fromkeys((abc.Iterator, abc.Generator), "iterator"),
    **dict.fromkeys((set, abc.Set, abc.MutableSet, abc.Container), "set"),
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping, collections.defaultdict), "dict"),
    **{kind: kind.__name__ for kind in (frozenset, tuple, collections.deque)},
    **{kind: kind.__name__ for kind in (collections.Counter, collections.OrderedDict)},
    abc.Iterable: "iterable",
}
_DEEPEST = 4


def reflect(module: types.ModuleType, version: Version, fields: dict[str, list[str]]) -> Shape:
    """Describe a module that was imported, and what the program's other modules hold by then.

    `members` are its functions and classes, and `values` what it has under each public name: None,
    if that is no plain data. `patterns` are by name, and `traits` by module and then by class.
    """
    root, reader = version.root, _Reader(module.__name__)
    members, patterns, traits = Shape(), Shape(), Shape()
    for name, value in vars(module).items():
        if isinstance(value, type) and is_own(value):
            stored = [own for own in fields.get(name, ()) if own[-1] != ")"]
            members[name] = reader.of_class(value) | {"fields": stored}
        elif callable(value) and is_own(value):
            routes = [*_routes(module, value)]
            members[name] = {"parameters": reader.parameters(value), "routes": routes}
    for home, name, value in _named_in(version):
        if type(value) is re.Pattern and isinstance(value.pattern, str):
            verbose = "(?x)" if value.flags & re.VERBOSE else ""
            patterns.setdefault(name, []).append(verbose + value.pattern)
        elif issubclass(type(value), type) and is_own(value):
            own = [trait.replace(root, "<program>") for trait in _traits(value)]
            traits.setdefault(home, {})[name] = own
    values = {name: _plain(own, root) for name, own in [*vars(module).items()] if name[0] != "_"}
    return {"members": members, "patterns": patterns, "traits": traits, "values": values}


def _plain(value: Any, root: str = "\0") -> str | None:
    if isinstance(value, (type, types.ModuleType)) or callable(value):
        return None
    text = Describer({})(value, "").replace(root, "<program>")
    return None if FUNCTION in text or OPAQUE in text else text


def _routes(module: types.ModuleType, view: Any) -> abc.Iterator[str]:
    """Yield a probe's step for each request that a Flask app of the module routes to a view."""
    for name, app in vars(module).items():
        if any(base.__module__ == "flask.app" for base in type(app).__mro__):
            for rule in app.url_map.iter_rules():
                if app.view_functions.get(rule.endpoint) is view:
                    url = re.sub(r"<[^>]*>", "1", rule.rule)
                    for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                        request = f"m.{name}.test_client().open({url!r}, method={method!r})"
                        yield f"see(lambda: {request}.status_code)"


def _named_in(version: Version) -> abc.Iterator[tuple[str, str, Any]]:
    """Yield the module, the name and the value of what the program's modules and classes hold."""
    for home, module in version.imported().items():
        held = dict(getattr(module, "__dict__", {}))
        for space in (*(vars(v) for v in held.values() if issubclass(type(v), type)), held):
            yield from ((home, name, value) for name, value in list(space.items()))


def _traits(kind: type) -> abc.Iterator[str]:
    """Yield what callers may rely on, though no call of a method shows it."""
    if kind.__hash__ is not None:
        yield "can be hashed"
    frozen = is_frozen(kind) or issubclass(kind, tuple)
    yield "is frozen" if frozen else "has fields that can be set"
    if kind.__dictoffset__:
        yield "has a __dict__ for any attribute"
    if kind.__weakrefoffset__:
        yield "can be weakly referred to"
    yield from (f"is a kind of {b.__name__}" for b in kind.__mro__[1:] if b.__name__[0] != "_")
    fields = getattr(kind, "__dataclass_fields__", {})
    for name in dir(kind):
        value = inspect.getattr_static(kind, name, None)
        value = value.value if isinstance(value, enum.Enum) else value
        if name[0] != "_" and isinstance(value, (types.FunctionType, staticmethod, classmethod)):
            yield f"has {name}"
        elif name[0] != "_" and name not in fields and not hasattr(value, "__get__"):
            is_data = type(value) in _SCALARS or type(value) in (*_COLLECTIONS, re.Pattern)
            is_derived = name.startswith("model_") and name != "model_config"  # by pydantic
            text = _plain(value) if is_data and not is_derived else None
            yield f"has {name}" + (f" = {text}" if text else "")


def source_of(value: Any, module: str) -> str:
    """Write a class, a member of an enum, or a plain literal, as a probe of `module` does."""
    if isinstance(value, enum.Enum):
        return f"{source_of(type(value), module)}.{value.name}"
    if not isinstance(value, type):
        return repr(value)
    home = "m" if value.__module__ == module else f"load({value.__module__!r})"
    return f"{home}.{value.__qualname__}"


class _Reader:
    def __init__(self, module: str) -> None:
        self._module = module

    def of_class(self, kind: type) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for base in filter(is_own, reversed(kind.__mro__)):
            for name, member in vars(base).items():
                if isinstance(member, (staticmethod, classmethod)):
                    parameters = self.parameters(getattr(kind, name))
                    members[name] = {"static": True, "parameters": parameters}
                elif isinstance(member, property) and member.fset is not None:
                    members[name] = {"setter": self.parameters(member.fset)[1:]}
                elif callable(member) and inspect.isfunction(inspect.unwrap(member)):
                    members[name] = {"parameters": self.parameters(getattr(kind, name))[1:]}
        made = self.shape(kind, 0)
        value = {"name": "value", "form": "plain", "optional": False, "named": False, "shape": made}
        parameters = [value] if issubclass(kind, enum.Enum) else made.get("parameters", [])
        return {"shape": made, "members": members, "parameters": parameters}

    def parameters(self, function: Any, depth: int = 0) -> list[dict[str, Any]]:
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            return []
        forms = ("plain", "plain", "many", "keyword", "keywords")
        return [
            {
                "name": name,
                "form": forms[parameter.kind],
                "optional": parameter.default is not parameter.empty,
                "named": parameter.kind is parameter.POSITIONAL_OR_KEYWORD,
                "default": "" if depth else _default(parameter.default),
                "shape": self.shape(parameter.annotation, depth + 1, function),
            }
            for name, parameter in signature.parameters.items()
        ]

    def shape(self, hint: Any, depth: int, owner: Any = None) -> Shape:
        hint = _resolved(hint, owner)
        hint = getattr(hint, "__supertype__", None) or getattr(hint, "__value__", hint)
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if depth > 3 * _DEEPEST or not isinstance(origin, abc.Hashable):
            return UNKNOWN
        if origin is typing.Literal:
            return {"is": "one_of", "sources": [source_of(value, self._module) for value in args]}
        if isinstance(hint, typing.TypeVar):
            origin, args = typing.Union, hint.__constraints__ or (hint.__bound__ or Any,)
        if origin is abc.Callable:
            return {"is": "callable", "of": [self.shape(a, depth + 1, owner) for a in args[-1:]]}
        inner = [self.shape(arg, depth + 1, owner) for arg in args if arg is not ...]
        if origin is typing.Union or origin is types.UnionType:
            return {"is": "union", "of": inner}
        if origin in _SCALARS:
            return {"is": _SCALARS[origin]}
        if origin in _COLLECTIONS:
            fixed = origin is tuple and bool(args) and args[-1] is not ...
            return {"is": "row" if fixed else _COLLECTIONS[origin], "of": inner}
        if args and getattr(origin, "__module__", "").startswith("typing"):
            return inner[0]
        if not isinstance(origin, type) or origin in _ANYTHING:
            return UNKNOWN
        return self._class(origin, depth)

    def _class(self, kind: type, depth: int) -> Shape:
        if issubclass(kind, PurePath):
            return {"is": "path"}
        if issubclass(kind, enum.Enum):
            return {"is": "one_of", "sources": [source_of(member, self._module) for member in kind]}
        if depth > _DEEPEST:
            return {"is": "beyond"}
        if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
            hints, needed = kind.__annotations__.items(), kind.__required_keys__
            fields = {name: self.shape(hint, depth + 1, kind) for name, hint in hints}
            lax = [n for n, hint in hints if n not in needed or "NotRequired" in str(hint)]
            return {"is": "record", "fields": fields, "optional": lax}
        if not is_own(kind) or getattr(kind, "_is_protocol", False):
            return {"is": "foreign", "name": kind.__name__}
        if inspect.isabstract(kind):
            heirs = [self._class(heir, depth + 1) for heir in kind.__subclasses__()]
            return {"is": "union", "of": heirs} if heirs else UNKNOWN
        callee, parameters = source_of(kind, self._module), self.parameters(kind, depth)
        return {"is": "made", "name": kind.__name__, "callee": callee, "parameters": parameters}


def is_own(value: Any) -> bool:
    """Say whether a function or a class is the program's."""
    top = str(getattr(value, "__module__", "")).partition(".")[0]
    return Version.current is not None and top in Version.current.tops


def _default(value: Any) -> str:
    """Describe a default. Those that only stand for "nothing was given" are all alike."""
    is_empty = type(value) in _COLLECTIONS and not value
    if value is inspect.Parameter.empty or value is None or type(value) is object or is_empty:
        return ""
    return str(getattr(value, "__name__", "") if callable(value) else Describer({})(value, ""))


def _resolved(hint: Any, owner: Any) -> Any:
    """Evaluate an annotation that is kept as text. One that cannot be says nothing."""
    for _ in range(3):
        hint = getattr(hint, "__forward_arg__", hint)
        if isinstance(hint, str):
            module = sys.modules.get(getattr(owner, "__module__", ""))
            names = {**vars(typing), **NAMES, **(vars(module) if module else {})}
            try:
                hint = eval(hint, names)  # noqa: S307 - this is the sandbox
            except Exception:
                return Any
    return hint
