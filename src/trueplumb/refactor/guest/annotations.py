"""Signatures and annotations, as the interpreter has them, in JSON."""

import ast
import collections
import collections.abc as abc
import contextlib
import enum
import functools
import inspect
import numbers
import os
import re
import sys
import types
import typing
from itertools import islice
from pathlib import PurePath
from typing import Any

from .descriptions import Describer
from .libraries import models
from .versions import NAMES, Version

Shape = dict[str, Any]
UNKNOWN: Shape = {"is": "unknown"}

_WRITTEN = ("Decimal", "Fraction", "UUID", "date", "datetime", "time", "timedelta")
SCALARS: dict[Any, str] = {kind: kind.__name__ for kind in (int, float, str, bool, bytes)}
SCALARS |= {NAMES[name]: name for name in _WRITTEN}
SCALARS |= {type(None): "None", None: "None"}
SCALARS |= dict.fromkeys((typing.SupportsInt, typing.SupportsIndex, numbers.Integral), "int")
SCALARS |= dict.fromkeys((typing.SupportsFloat, numbers.Real, numbers.Number), "float")
SCALARS |= {os.PathLike: "path", numbers.Rational: "Fraction"}
_ANYTHING = (object, Any, inspect.Parameter.empty, abc.Hashable)
COLLECTIONS: dict[Any, str] = {
    **dict.fromkeys((list, abc.MutableSequence), "list"),
    **dict.fromkeys((abc.Sequence, abc.Collection, abc.Reversible, abc.Sized), "sequence"),
    **dict.fromkeys((abc.Iterator, abc.Generator), "iterator"),
    **dict.fromkeys((set, abc.Set, abc.MutableSet, abc.Container), "set"),
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping, collections.defaultdict), "dict"),
    **{kind: kind.__name__ for kind in (frozenset, tuple, collections.deque)},
    **{kind: kind.__name__ for kind in (collections.Counter, collections.OrderedDict)},
    abc.Iterable: "iterable",
}
# The forms of other packages' classes, by the package and the class's name.
_FORMS = {
    "numpy": {"ndarray": "array", "Generator": "Generator", "RandomState": "RandomState"},
    "pandas": {"DataFrame": "DataFrame", "Series": "Series"},
    "polars": {"DataFrame": "DataFrame", "Series": "Series", "LazyFrame": "DataFrame"},
    "sqlite3": {"Connection": "connection", "Cursor": "cursor"},
    "datetime": {"tzinfo": "tzinfo", "timezone": "tzinfo"},
    "logging": {"Logger": "Logger"},
    "random": {"Random": "Random"},
    "re": {"Pattern": "Pattern", "Match": "Match"},
    "zoneinfo": {"ZoneInfo": "ZoneInfo"},
    "argparse": {"Namespace": "Namespace"},
    "ipaddress": {"IPv4Address": "IPv4Address"},
    "urllib": {"ParseResult": "ParseResult", "SplitResult": "SplitResult"},
    "builtins": {own: own for own in ("bytearray", "memoryview", "range", "slice", "complex")},
}
_FILE = re.compile(r"(Text|Binary|String|Bytes|Raw)?IO(Base|Wrapper)?|Buffered\w+")
_DEEPEST, _MOST_INTERFACES = 4, 150


def source_of(value: Any, module: str) -> str:
    """Write a class, a member of an enum, or a plain literal, as a probe of `module` does."""
    if isinstance(value, enum.Enum):
        return f"{source_of(type(value), module)}.{value.name}"
    if not isinstance(value, type):
        return repr(value)
    if value.__module__ == "builtins":
        return value.__qualname__
    home = "m" if value.__module__ == module else f"load({value.__module__!r})"
    return f"{home}.{value.__qualname__}"


class Reader:
    """Describes what a module's functions and classes take."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module, self._home = module.__name__, module
        self._met: dict[str, type] = {}

    def of_class(self, kind: type) -> dict[str, Any]:
        """Describe a class. Its `abstract` members are those that a subclass must fill in."""
        members: dict[str, Any] = {}
        hidden = models.machinery(kind)
        for base in filter(is_own, reversed(kind.__mro__)):
            for name, member in (own for own in vars(base).items() if own[0] not in hidden):
                if isinstance(member, (staticmethod, classmethod)):
                    parameters = self.parameters(getattr(kind, name))
                    members[name] = {"static": True, "parameters": parameters}
                elif isinstance(member, property) and member.fset is not None:
                    members[name] = {"setter": self.parameters(member.fset)[1:]}
                elif callable(member) and inspect.ismethod(bound := _bound_in(member)):
                    members[name] = {"static": True, "parameters": self.parameters(bound)}
                elif callable(member) and inspect.isfunction(inspect.unwrap(member)):
                    members[name] = {"parameters": self.parameters(getattr(kind, name))[1:]}
        made = self.shape(kind, 0)
        value = {"name": "value", "form": "plain", "optional": False, "named": False, "shape": made}
        parameters = [value] if issubclass(kind, enum.Enum) else self._constructor(kind, 0)
        about = {"shape": made, "members": members, "parameters": parameters}
        about["attributes"] = self._held(kind)
        about["abstract"] = {name: self._member(kind, name) for name in _abstract(kind)}
        return models.with_validation(kind, about)

    def interfaces(self) -> dict[str, Shape]:
        """Describe the classes that annotations name, and those that they name in turn.

        One that can be built has its constructor's `parameters`. Another has the `members` that a
        fake needs: of a library's class, those that the module mentions.
        """
        described, words = dict[str, Shape](), {*re.findall(r"\w+", _text_of(self._home))}
        while left := [*self._met][len(described) : _MOST_INTERFACES]:
            kind = self._met[left[0]]
            about = described[left[0]] = {"public": _is_current(kind) and kind.__name__[0] != "_"}
            if _is_built(kind):
                about |= {"parameters": self._constructor(kind), "attributes": self._held(kind)}
                continue
            own = [base for base in kind.__mro__ if is_own(base)]
            hints = {name for base in kind.__mro__ for name in _hints(base)}
            listed = {name for base in own for name in vars(base)} | (words & {*dir(kind), *hints})
            names = sorted(name for name in listed if name[0] != "_" or name == "__call__")
            is_protocol = own and getattr(kind, "_is_protocol", False)
            about["declared"] = [name for name in names if is_protocol or name in _abstract(kind)]
            about["members"] = {name: self._member(kind, name) for name in names}
        return described

    def _member(self, kind: type, name: str) -> Shape:
        """Describe what a method returns, or what an attribute holds."""
        member = inspect.getattr_static(kind, name, None)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(member, "__func__", member)
        if not inspect.isroutine(function) or inspect.isdatadescriptor(function):
            owner = next((base for base in kind.__mro__ if name in _hints(base)), None)
            return {"shape": self.shape(_hints(owner)[name], 2, owner) if owner else UNKNOWN}
        result = self.shape(_hints(function).get("return", Any), 2, function)
        if isinstance(member, (property, functools.cached_property)):
            return {"shape": result}
        if result["is"] == "awaitable":
            return {"returns": [UNKNOWN, *result["of"]][-1], "awaited": True}
        return {"returns": result, "awaited": inspect.iscoroutinefunction(function)}

    def _held(self, kind: type) -> Shape:
        """Describe the annotated attributes of a class whose own constructor sets them."""
        is_plain = "__init__" in vars(kind) and not hasattr(kind, "__dataclass_fields__")
        return {n: self.shape(hint, 2, kind) for n, hint in _hints(kind).items() if is_plain}

    def _constructor(self, kind: type, depth: int = 1) -> list[dict[str, Any]]:
        fields = models.parameters(kind, lambda hint: self.shape(hint, depth + 1, kind))
        return self.parameters(kind, depth) if fields is None else fields

    def parameters(self, function: Any, depth: int = 0) -> list[dict[str, Any]]:
        """Describe a signature."""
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
                "like": _like(parameter),
                "default": "" if depth else _default(parameter.default),
                "shape": self.shape(parameter.annotation, depth + 1, function),
            }
            for name, parameter in signature.parameters.items()
        ]

    def shape(self, hint: Any, depth: int, owner: Any = None) -> Shape:
        """Describe an annotation of something in `owner`."""
        hint = _resolved(hint, owner)
        if str(hint).startswith(("numpy.ndarray[", "NDArray[")):
            dtype = re.search(r"\b(bool|str|u?int\d*|float\d*)(_|eger|ing)?\]", str(hint))
            return {"is": "array", "dtype": dtype[1] if dtype else ""}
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
        if origin is typing.Annotated:
            return models.bounded(self.shape(args[0], depth + 1, owner), args[1:])
        if origin is type:
            kinds = [
                own for own in (_resolved(arg, owner) for arg in args) if isinstance(own, type)
            ]
            sources = [source_of(own, self._module) for own in kinds if own is not Any]
            return {"is": "one_of", "sources": sources} if sources else {"is": "type"}
        inner = [self.shape(arg, depth + 1, owner) for arg in args if arg is not ...]
        if origin is typing.Union or origin is types.UnionType:
            return {"is": "union", "of": inner}
        if origin in SCALARS:
            return {"is": SCALARS[origin]}
        if origin in COLLECTIONS:
            fixed = origin is tuple and bool(args) and args[-1] is not ...
            return {"is": "row" if fixed else COLLECTIONS[origin], "of": inner}
        if origin in (abc.Awaitable, abc.Coroutine):
            return {"is": "awaitable", "of": inner}
        if origin in (abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator):
            return {"is": "stream", "of": inner}
        if isinstance(origin, type) and (form := _form_of(origin, args)):
            return form
        if (
            args
            and not isinstance(origin, type)
            and getattr(origin, "__module__", "").startswith("typing")
        ):
            return inner[0]
        if not isinstance(origin, type) or origin in _ANYTHING:
            return UNKNOWN
        return self._class(origin, depth)

    def _class(self, kind: type, depth: int) -> Shape:
        if issubclass(kind, PurePath):
            return {"is": "path"}
        if issubclass(kind, enum.Enum):
            return {"is": "one_of", "sources": [source_of(member, self._module) for member in kind]}
        source = source_of(kind, self._module)
        fake = {"is": "foreign", "name": kind.__name__, "source": source}
        if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
            if depth > _DEEPEST:
                return {"is": "record", "fields": {}, "optional": []}
            hints, needed = kind.__annotations__.items(), kind.__required_keys__
            fields = {name: self.shape(hint, depth + 1, kind) for name, hint in hints}
            lax = [n for n, hint in hints if n not in needed or "NotRequired" in str(hint)]
            return {"is": "record", "fields": fields, "optional": lax}
        if not is_own(kind) and (
            plain := [SCALARS[b] for b in (bool, int, float, str) if issubclass(kind, b)]
        ):
            return models.bounded({"is": plain[0]}, [kind])
        self._met[source] = kind
        if _is_built(kind):
            return fake | {"is": "made"}
        if not is_own(kind) or getattr(kind, "_is_protocol", False):
            return fake
        heirs = islice((own for own in type.__subclasses__(kind) if _is_current(own)), 4)
        return {"is": "union", "of": [*(self._class(own, depth + 1) for own in heirs), fake]}


def _bound_in(member: Any) -> Any:
    """A class's decorator may wrap its class methods, which are then bound already."""
    return inspect.unwrap(member, stop=inspect.ismethod)


def _is_built(kind: type) -> bool:
    return is_own(kind) and not getattr(kind, "_is_protocol", False) and not _abstract(kind)


def _form_of(kind: type, args: tuple[Any, ...]) -> Shape | None:
    """Return the form of a class that is built in a way of its own."""
    package, name = str(kind.__module__).partition(".")[0].lstrip("_"), kind.__name__
    if package in ("io", "typing") and _FILE.fullmatch(name):
        return {"is": "open file", "binary": bytes in args or name.startswith(("B", "Raw"))}
    if package == "builtins" and issubclass(kind, BaseException) and "Unicode" not in name:
        return {"is": "error", "name": name}
    if form := _FORMS.get(package, {}).get(name):
        return {"is": form, "library": package, "lazy": name == "LazyFrame"}
    return models.form_of(package, name)


@functools.cache
def _abstract(kind: type) -> list[str]:
    """Return the members that are declared abstract, or that only raise NotImplementedError."""
    members = {n: m for base in kind.__mro__[::-1] if is_own(base) for n, m in vars(base).items()}
    codes = {n: getattr(getattr(m, "fget", m), "__code__", None) for n, m in members.items()}
    raising = {
        n
        for n, code in codes.items()
        if code and code.co_names == ("NotImplementedError",) and len(code.co_code) < 40
    }
    declared = vars(kind).get("__abstractmethods__", ())
    return sorted({*declared, *(name for name in raising if not name.startswith("__"))})


def _is_current(kind: type) -> bool:
    """Say whether a probe can name a class. One from an earlier import of its module lingers."""
    return getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return dict(inspect.get_annotations(owner))
    except Exception:
        return {}


def _text_of(module: Any) -> str:
    try:
        return inspect.getsource(module)
    except (OSError, TypeError):
        return ""


@functools.cache
def _for_checkers(module: types.ModuleType) -> dict[str, Any]:
    """Return a module's names, with those that it binds only for type checkers."""
    names = dict(vars(module))
    for node in ast.parse(_text_of(module)).body:
        if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
            for statement in node.body:
                with contextlib.suppress(Exception):
                    exec(ast.unparse(statement), names)  # noqa: S102 - this is the sandbox
    return names


def is_own(value: Any) -> bool:
    """Say whether a function or a class is the program's."""
    top = str(getattr(value, "__module__", "")).partition(".")[0]
    return Version.current is not None and top in Version.current.tops


def _like(parameter: inspect.Parameter) -> str:
    """Return the type that a default shows. One that only binds a name early is "fixed"."""
    default = parameter.default
    if parameter.annotation is not parameter.empty or default is parameter.empty:
        return ""
    if inspect.isroutine(default) or inspect.isclass(default):
        is_bound = inspect.isclass(default) or parameter.name.endswith(default.__name__.strip("_"))
        return "fixed" if is_bound else "callable"
    return {bool: "bool", str: "str", bytes: "bytes", int: "number"}.get(type(default), "")


def _default(value: Any) -> str:
    """Describe a default. Those that only stand for "nothing was given" are all alike."""
    is_empty = type(value) in COLLECTIONS and not value
    if value is inspect.Parameter.empty or value is None or type(value) is object or is_empty:
        return ""
    return str(getattr(value, "__name__", "") if callable(value) else Describer({})(value, ""))


def _resolved(hint: Any, owner: Any) -> Any:
    """Evaluate an annotation that is kept as text. One that cannot be says nothing."""
    for _ in range(3):
        hint = getattr(hint, "__forward_arg__", hint)
        if isinstance(hint, str):
            module = sys.modules.get(getattr(owner, "__module__", ""))
            spaces: list[Any] = [vars, _for_checkers] if module else [lambda _: {}]
            for names in spaces:
                with contextlib.suppress(Exception):
                    hint = eval(hint, {**vars(typing), **NAMES, **names(module)})  # noqa: S307 - this is the sandbox
                    break
            else:
                return Any
    return hint
