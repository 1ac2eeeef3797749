"""A value, in words that two versions of a program can be compared by."""

import collections
import enum
import functools
import operator
import re
import sys
import types
from collections.abc import Callable, Collection, Iterator, Mapping, MappingView, Sequence, Set
from datetime import date, time
from typing import Any

from .journal import JOURNAL

Seen = dict[str, str]
VARIES, SLOW = "<varies>", "by running out of time"
FUNCTION, OPAQUE = "<a function>", "<which cannot be looked into>"
EVERY = "*"
CONTAINERS = (list, dict, set, bytearray, collections.deque)
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}(?=[>;,])")
# What describes the instances of a class, or of a package's classes. It may decline with None.
SPECIAL: dict[type | str, Callable[[Any, "Describer", str], str | None]] = {}

_PLAIN = frozenset({str, float, bool, bytes, complex, type(None)})
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", dict: "{{{}}}"}
_MESSAGE = re.compile(r"message|msg|detail|description|text|reason|\(\)")
_CODE = re.compile(r"[A-Z][A-Z0-9_-]{2,}|[0-9]{3,}")
_STATUS = re.compile(r"(?!_).*(code|status)")
# Python words these errors' arguments in its own way, which differs from one operator to the next.
_WORDED = (ArithmeticError, UnicodeError, SyntaxError, SystemExit)
_OF_RECORDS = ("__dataclass_fields__", "__attrs_attrs__")
_MOST_OBJECTS, _DEEPEST = 50_000, 40


class Like:  # noqa: PLW1641 - it equals texts whose hashes differ
    """Equals any text that differs from its own only where that has <varies>."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        pattern = ".*?".join(map(re.escape, self.text.split(VARIES)))
        return isinstance(other, str) and re.fullmatch(pattern, other, re.DOTALL) is not None

    def __repr__(self) -> str:
        return f"Like({self.text!r})"


def agrees(expected: list[Seen], seen: list[Seen]) -> bool:
    """Say whether a run is as expected, wherever that does not vary."""
    return expected == seen or seen == [{a: Like(t) for a, t in own.items()} for own in expected]


class Describer:
    """Writes a value with its types and order, and notes each mutable object that it meets.

    An instance of one of the classes that are `laid_open` is written with its private attributes.
    `EVERY` among them stands for every class, a library's too.
    """

    def __init__(self, fields: dict[str, list[str]], laid_open: Collection[str] = ()) -> None:
        self.fields, self._laid_open = fields, laid_open
        self.owners: dict[int, tuple[str, object]] = {}
        self.receiver: object = None
        self.shared: list[str] = []
        self.iterators: list[Any] = []
        self.changeable = False
        self._open: set[int] = set()
        self._objects = self._instances = 0

    def __call__(self, value: Any, path: str) -> str:
        """Describe a value. `path` says where it was found, should it turn up again."""
        self.shared, self.iterators, self.changeable, self._objects = [], [], False, 0
        JOURNAL.muted += 1
        try:
            return self.part(value, path)
        finally:
            JOURNAL.muted -= 1

    def part(self, value: Any, path: str, key: object = None) -> str:
        """Describe a part of the value that is being described."""
        kind = type(value)
        if kind in _PLAIN:
            return repr(value)
        if kind is int:
            return repr(value) if value.bit_length() < 10_000 else hex(value)
        if value is self.receiver:
            return "the object itself"
        self._objects += 1
        if id(value) in self._open or len(self._open) > _DEEPEST or self._objects > _MOST_OBJECTS:
            return "..."
        self._open.add(id(value))
        try:
            return self._compound(value, path if key is None else f"{path}[{key}]")
        except Exception as error:
            return f"a {kind.__name__} {OPAQUE} ({type(error).__name__})"
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any, path: str) -> str:
        kind, name = type(value), type(value).__name__
        for base in () if kind in _BRACKETS else kind.__mro__:
            special = SPECIAL.get(base) or SPECIAL.get(str(base.__module__).partition(".")[0])
            if special and (text := special(value, self, path)):
                return text
        if isinstance(value, CONTAINERS):
            self.note(value, path)
        if isinstance(value, enum.Enum):
            return f"{name}.{value.name}"
        if isinstance(value, (date, time)):
            zone = getattr(getattr(value, "tzinfo", None), "key", None)
            return f"{name}({value.isoformat()!r}{f', {zone}' if zone else ''})"
        if isinstance(value, (str, bytes, bytearray, int, float, range)):
            return f"{name}({str(value)!r})" if kind is not range else repr(value)
        if kind is not list and kind is not dict and (other := self._other(value, path)):
            return other
        if isinstance(value, Mapping):
            keys = [self.part(key, path, "key") for key in value]
            pairs = zip(keys, value.values(), strict=False)
            items = [f"{key}: {self.part(item, path, key)}" for key, item in pairs]
        elif isinstance(value, (set, frozenset)):
            items = sorted(self.part(item, path, "item") for item in value)
        else:
            items = [self.part(item, path, at) for at, item in enumerate(value)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            items = [f"{n}={item}" for n, item in zip(value._fields, items, strict=False)]
        items += _settings(value)
        inner = f"{items[0]}," if kind is tuple and len(items) == 1 else ", ".join(items)
        plain = kind in _BRACKETS and (items or kind is not set)
        return _BRACKETS[kind].format(inner) if plain else f"{name}({inner})"

    def _other(self, value: Any, path: str) -> str | None:
        """Describe what is no collection."""
        name = type(value).__name__
        if isinstance(value, (Mapping, MappingView, Sequence, Set)):
            return None
        if isinstance(value, Iterator):
            self.changeable = True
            self.iterators.append(value)
            if path.startswith("argument"):
                return f"an iterator with {operator.length_hint(value)} left"
            return "an iterator"
        if isinstance(value, (type, types.ModuleType)):
            return f"the {name} {value.__name__.rpartition('.')[2]}"
        if isinstance(value, BaseException):
            carried = self.carried(value)
            return exception_name(value) + (f" with {carried}" if carried else "")
        if isinstance(value, functools.partial):
            return f"{FUNCTION} of {self.part((value.args, value.keywords), path, 'bound')}"
        is_open = EVERY in self._laid_open and type(value).__module__ != "builtins"
        if callable(value) and name not in self.fields and not is_open:
            return FUNCTION
        if hasattr(type(value), "tolist"):
            self.changeable = True
            return f"{name}({self.part(value.tolist(), '')}, {getattr(value, 'dtype', '')})"
        return self._foreign(value) or self._instance(value, path)

    def _foreign(self, value: Any) -> str | None:
        """Describe a library's object whose repr says little, by what a copy would be made of."""
        kind = type(value)
        file = str(getattr(sys.modules.get(kind.__module__), "__file__", ""))
        is_library = kind.__module__.split(".")[0] in sys.stdlib_module_names or "-packages" in file
        if not is_library or kind.__module__ == "_thread":
            return None
        is_open = EVERY in self._laid_open and hasattr(value, "__dict__")
        if not repr(value).startswith("<") and not is_open:
            return None
        if kind is re.Match:
            return f"Match({value.span()}, {value[0]!r}, {value.groups()}, {value.groupdict()})"
        self.changeable = True
        try:
            reduced = value.__reduce_ex__(2)
        except Exception:
            public = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
            shown = "" if "0x" in repr(value) else repr(value)
            return f"{kind.__name__}({shown}{self.part(public, '')} {OPAQUE})"
        parts = [reduced] if isinstance(reduced, str) else [*reduced[1:3]]
        # What a library shares between its own objects is none of the program's doing.
        inner = Describer(self.fields, self._laid_open)
        inner._open, inner._objects = self._open, self._objects
        text, self._objects = inner.part(parts, ""), inner._objects
        return f"{kind.__name__}({text})"

    def _instance(self, value: Any, path: str) -> str:
        kind, stored = type(value), dict(getattr(value, "__dict__", {}))
        for base in kind.__mro__:
            slots = vars(base).get("__slots__", ())
            for slot in [slots] if isinstance(slots, str) else slots:
                if not slot.startswith("__") and hasattr(value, slot):
                    stored[slot] = getattr(value, slot)
        names = [n for base in kind.__mro__[::-1] for n in self.fields.get(base.__name__, ())]
        names += sorted(stored) if {kind.__name__, EVERY} & {*self._laid_open} else []
        own_repr = getattr(kind, "__repr__") is not object.__repr__  # noqa: B009
        is_record = kind is types.SimpleNamespace or any(hasattr(kind, own) for own in _OF_RECORDS)
        if extra := getattr(value, "__pydantic_extra__", None):
            names, stored = [*names, *extra], stored | extra
        if not names and (not own_repr or is_record):
            names = sorted(name for name in stored if not name.startswith("_"))
            if stored and not names:
                self.changeable = True
                parts = (self.part(own, path and f"{path}.<private>") for own in stored.values())
                return f"{kind.__name__}({', '.join(sorted(parts))})"
        if not names:
            return ADDRESS.sub("", repr(value)) if own_repr else f"{kind.__name__}()"
        self.changeable = True
        if not is_frozen(kind) and any(not name.startswith("_") for name in stored):
            self.note(value, path)
        # A property may make another instance, whose own properties would never end.
        names = [n for n in names if n in stored or self._instances < (1 if "(" in n else 2)]
        self._instances += 1
        try:
            fields = (f"{name}={self._field(value, name, path)}" for name in dict.fromkeys(names))
            return f"{kind.__name__}({', '.join(fields)})"
        finally:
            self._instances -= 1

    def carried(self, error: BaseException, given: Sequence[Any] = ()) -> str:
        """Describe an exception's arguments and public fields, but for its message.

        A lone text is a message, unless it is a code such as E404, or a key that was `given`.
        """
        names = [n for base in type(error).__mro__ for n in self.fields.get(base.__name__, ())]
        names += sorted(filter(_STATUS.match, vars(error)))
        kept = (name for name in dict.fromkeys(names) if not _MESSAGE.search(name))
        parts = [f"{name}={self._field(error, name, '')}" for name in kept]
        if _is_invalid_model(error):
            places = {".".join(map(str, own["loc"][:1])) for own in error.errors()}  # type: ignore[attr-defined]
            return f"faults in {sorted(places)}"
        args, built_in = error.args, type(error).__module__ == "builtins"
        if isinstance(error, _WORDED) and type(error).__module__ in ("builtins", "decimal"):
            args = ()
        elif built_in and isinstance(error, OSError) and type(error) is not OSError:
            args = ()  # Its type says what its number would.
        elif len(args) == 1 and isinstance(args[0], str):
            is_given = any(type(own) is str and own == args[0] for own in given)
            is_key = type(error) in (KeyError, LookupError) and is_given
            is_code = type(error) is not KeyError and not is_given and _CODE.fullmatch(args[0])
            args = args if is_key or is_code else ()
        if not all(map(_is_message, args)):
            texts = ("a message" if _is_message(own) else self.part(own, "") for own in args)
            parts.append(f"the arguments ({', '.join(texts)})")
        return ", ".join(parts)

    def _field(self, value: Any, name: str, path: str) -> str:
        try:
            field = getattr(value, name[:-2])() if name.endswith("()") else getattr(value, name)
            return self.part(field, path and f"{path}.{name}")
        except Exception as error:
            return f"<{type(error).__name__}>"

    def note(self, value: object, path: str) -> None:
        """Note where a mutable object was met."""
        self.changeable = True
        owner = self.owners.setdefault(id(value), (path, value))[0]
        within = (sharer.partition(" is ")[0] for sharer in self.shared[-1:])
        if owner != path and not any(path.startswith((f"{w}[", f"{w}.")) for w in within):
            self.shared.append(f"{path} is {owner}")


def _mock_in_words(mock: Any, describer: Describer, path: str) -> str | None:
    """A test's mock has any attribute that is asked for, so only those that were set count."""
    if "_mock_children" not in (stored := getattr(mock, "__dict__", {})):
        return None
    describer.changeable = True
    names = sorted(name for name in stored if name[0] != "_" and name != "method_calls")
    parts = (f"{name}={describer.part(stored[name], path and f'{path}.{name}')}" for name in names)
    return f"Mock({', '.join([mock._extract_mock_name(), *parts])})"


SPECIAL["unittest"] = _mock_in_words


def _is_invalid_model(error: BaseException) -> bool:
    kind = type(error)
    return kind.__name__ == "ValidationError" and kind.__module__.startswith("pydantic")


def _is_message(value: Any) -> bool:
    return isinstance(value, BaseException) or (isinstance(value, str) and " " in value)


def _settings(collection: Any) -> list[str]:
    """Return what decides how a collection goes on, beside its items."""
    if isinstance(collection, collections.deque) and collection.maxlen is not None:
        return [f"maxlen={collection.maxlen}"]
    if isinstance(collection, collections.defaultdict) and collection.default_factory:
        made = collection.default_factory()
        return [f"default={repr(made) if type(made) in {*_PLAIN, int} else type(made).__name__}"]
    return []


def is_frozen(kind: type) -> bool:
    """Say whether a class is a frozen dataclass, or one that attrs has frozen."""
    by_attrs = getattr(kind.__setattr__, "__name__", "") == "_frozen_setattrs"
    return by_attrs or getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)


def exception_name(error: BaseException) -> str:
    """Name an exception's nearest public type, with the built-in one that catches it."""
    if isinstance(error, SystemExit):
        return f"SystemExit({error.code!r})"
    return " and ".join(sorted(set(_public_names(type(error)))))


def _public_names(kind: type) -> list[str]:
    """A private type goes by each of its bases, since those are what a caller can catch."""
    if kind.__name__.startswith("_"):
        bases = (base for base in kind.__bases__ if issubclass(base, BaseException))
        return [name for base in bases for name in _public_names(base)]
    built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    return [kind.__name__ if kind is built_in else f"{kind.__name__}({built_in.__name__})"]
