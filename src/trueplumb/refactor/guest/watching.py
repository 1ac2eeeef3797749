"""What a call does, in words that two versions of a program can be compared by.

Every file of pins ends with a copy of this one, so that it needs only pytest.
"""

import builtins
import collections
import collections.abc
import contextlib
import datetime
import enum
import hashlib
import io
import logging
import operator
import os
import re
import shutil
import sys
import time
import types
import warnings
from pathlib import Path
from typing import Any

Seen = dict[str, str]
VARIES, FUNCTION = "<varies>", "<a function>"
# These methods are called as a user would, since Python has fallbacks for some.
BUILT_IN = {
    f"__{name}__": name
    for name in ("bool", "len", "iter", "next", "reversed", "str", "repr", "int", "float", "format")
}

_PLAIN = frozenset({str, float, bool, bytes, complex, type(None)})
_CONTAINERS = (list, dict, set, bytearray, collections.deque)
_VIEWS = (collections.abc.MappingView, collections.abc.Sequence, collections.abc.Set)
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", dict: "{{{}}}"}
_RAISED = (Exception, SystemExit, KeyboardInterrupt, GeneratorExit)
_UNSEEN = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning, SyntaxWarning)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_FRAMES = re.compile(r"(?<=Traceback \(most recent call last\):\n)(  .*\n)+")
_MESSAGE = re.compile(r"message|msg|detail|description|text|reason|\(\)")
_LONGEST, _MOST_PRINTED, _MOST_YIELDED, _MOST_OBJECTS, _DEEPEST = 1_500, 1_000_000, 200, 50_000, 40


class Like:
    """Equals any text that differs from its own only where that has <varies>."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        pattern = ".*?".join(map(re.escape, self.text.split(VARIES)))
        return isinstance(other, str) and re.fullmatch(pattern, other, re.DOTALL) is not None

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return f"Like({self.text!r})"


class _Flooded(BaseException):
    """The code printed more than anybody would read."""


class _Stream(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > _MOST_PRINTED:
            raise _Flooded
        return super().write(data)

    def close(self) -> None:
        pass

    def taken(self) -> str:
        text = self.getvalue().decode(errors="backslashreplace")
        self.seek(0)
        self.truncate()
        return text


class _Describer:
    """Writes a value with its types and order, and notes each mutable object that it meets."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        self.fields = fields
        self.owners: dict[int, tuple[str, object]] = {}
        self.shared: list[str] = []
        self.iterators: list[Any] = []
        self.receiver: object = None
        self.changeable = False
        self._open: set[int] = set()
        self._objects = self._instances = 0

    def __call__(self, value: Any, path: str) -> str:
        self.shared, self.iterators, self.changeable, self._objects = [], [], False, 0
        return self._text(value, path)

    def _text(self, value: Any, path: str, key: object = None) -> str:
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
            return f"a {kind.__name__} that cannot be read ({type(error).__name__})"
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any, path: str) -> str:
        kind, name = type(value), type(value).__name__
        if isinstance(value, _CONTAINERS):
            self._note(value, path)
        if isinstance(value, enum.Enum):
            return f"{name}.{value.name}"
        if isinstance(value, (datetime.date, datetime.time)):
            return f"{name}({value.isoformat()!r})"
        if isinstance(value, (str, bytes, bytearray, int, float, range)):
            return f"{name}({str(value)!r})" if kind is not range else repr(value)
        if kind is not list and kind is not dict and (other := self._other(value, path)):
            return other
        if isinstance(value, collections.abc.Mapping):
            keys = [self._text(key, path, "key") for key in value]
            items = [
                f"{key}: {self._text(item, path, key)}"
                for key, item in zip(keys, value.values(), strict=False)
            ]
        elif isinstance(value, (set, frozenset)):
            items = sorted(self._text(item, path, "item") for item in value)
        else:
            items = [self._text(item, path, at) for at, item in enumerate(value)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            items = [f"{n}={item}" for n, item in zip(value._fields, items, strict=False)]
        items += _settings(value)
        inner = ", ".join(items) + "," * (kind is tuple and len(items) == 1)
        plain = kind in _BRACKETS and (items or kind is not set)
        return _BRACKETS[kind].format(inner) if plain else f"{name}({inner})"

    def _other(self, value: Any, path: str) -> str | None:
        """Describe what is no collection."""
        name = type(value).__name__
        if isinstance(value, (*_VIEWS, collections.abc.Mapping)):
            return None
        if isinstance(value, collections.abc.Iterator):
            self.changeable, given = True, path.startswith("argument")
            self.iterators.append(value)
            return (
                f"an iterator with {operator.length_hint(value)} left" if given else "an iterator"
            )
        if isinstance(value, (type, types.ModuleType)):
            return f"the {name} {value.__name__.rpartition('.')[2]}"
        if isinstance(value, BaseException):
            return exception_name(value)
        if callable(value) and name not in self.fields:
            return FUNCTION
        if hasattr(value, "tolist"):
            self.changeable = True
            return f"{name}({self._text(value.tolist(), '')})"
        return self._instance(value, path)

    def _instance(self, value: Any, path: str) -> str:
        kind, stored = type(value), dict(getattr(value, "__dict__", {}))
        for base in kind.__mro__:
            slots = vars(base).get("__slots__", ())
            for slot in [slots] if isinstance(slots, str) else slots:
                if not slot.startswith("__") and hasattr(value, slot):
                    stored[slot] = getattr(value, slot)
        names = [n for base in kind.__mro__[::-1] for n in self.fields.get(base.__name__, ())]
        own_repr = getattr(kind, "__repr__") is not object.__repr__  # noqa: B009
        if not names and (not own_repr or kind is types.SimpleNamespace or _is_dataclass(kind)):
            names = sorted(name for name in stored if not name.startswith("_"))
            if stored and not names:
                self.changeable = True
                parts = (self._text(own, path and f"{path}.<private>") for own in stored.values())
                return f"{kind.__name__}({', '.join(sorted(parts))})"
        if not names:
            return _ADDRESS.sub("", repr(value)) if own_repr else f"{kind.__name__}()"
        self.changeable = True
        if not is_frozen(kind) and any(not name.startswith("_") for name in stored):
            self._note(value, path)
        # A property may make another instance, whose own properties would never end.
        names = [
            name
            for name in dict.fromkeys(names)
            if name in stored or self._instances < (1 if name.endswith("()") else 2)
        ]
        self._instances += 1
        try:
            fields = (f"{name}={self._field(value, name, path)}" for name in names)
            return f"{kind.__name__}({', '.join(fields)})"
        finally:
            self._instances -= 1

    def carried(self, error: BaseException) -> str:
        """Describe the public fields of one of the program's exceptions, but for its message."""
        names = (n for base in type(error).__mro__ for n in self.fields.get(base.__name__, ()))
        kept = (name for name in dict.fromkeys(names) if not _MESSAGE.search(name))
        return ", ".join(f"{name}={self._field(error, name, '')}" for name in kept)

    def _field(self, value: Any, name: str, path: str) -> str:
        try:
            own = getattr(value, name[:-2])() if name.endswith("()") else getattr(value, name)
            return self._text(own, path and f"{path}.{name}")
        except Exception as error:
            return f"<{type(error).__name__}>"

    def _note(self, value: object, path: str) -> None:
        self.changeable = True
        owner = self.owners.setdefault(id(value), (path, value))[0]
        within = (sharer.partition(" is ")[0] for sharer in self.shared[-1:])
        if owner != path and not any(path.startswith((f"{w}[", f"{w}.")) for w in within):
            self.shared.append(f"{path} is {owner}")


def _settings(collection: Any) -> list[str]:
    """Return what decides how a collection goes on, beside its items."""
    if isinstance(collection, collections.deque) and collection.maxlen is not None:
        return [f"maxlen={collection.maxlen}"]
    if isinstance(collection, collections.defaultdict) and collection.default_factory:
        made = collection.default_factory()
        return [f"default={repr(made) if type(made) in {*_PLAIN, int} else type(made).__name__}"]
    return []


def _is_dataclass(kind: type) -> bool:
    return hasattr(kind, "__dataclass_fields__")


def is_frozen(kind: type) -> bool:
    """Say whether a class is a frozen dataclass."""
    return getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)


def exception_name(error: BaseException) -> str:
    """Name an exception's nearest public type, with the built-in one that catches it."""
    kind = next(base for base in type(error).__mro__ if not base.__name__.startswith("_"))
    built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    if isinstance(error, SystemExit):
        return f"SystemExit({error.code!r})"
    return kind.__name__ if kind is built_in else f"{kind.__name__}({built_in.__name__})"


class Watch:
    """Makes calls, and returns what each did. It must be entered in an empty folder of its own.

    `fields` names the public fields of the program's classes, and `root` is the program's folder.
    """

    def __init__(self, fields: dict[str, list[str]]) -> None:
        self._fields, self._out, self._err = fields, _Stream(), _Stream()
        self._streams: dict[str, Any] = {"stdin": io.StringIO()} | {
            name: io.TextIOWrapper(stream, "utf-8", "backslashreplace", "", write_through=True)
            for name, stream in (("stdout", self._out), ("stderr", self._err))
        }
        self._effects: Seen = {}
        self._undo = contextlib.ExitStack()
        self._folder = os.getcwd()  # noqa: PTH109 - a string, since it is read at every call
        self._files: dict[str, bytes] = {}
        self._environment = contextlib.ExitStack()
        self.root = self._folder
        self.reset()

    def __enter__(self) -> "Watch":
        def log(_: object, record: logging.LogRecord) -> None:
            traceback = " with a traceback" * bool(record.exc_info)
            self._add("logs", f"{record.levelname} {record.getMessage()!r}{traceback}")

        self._undo.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        for category in _UNSEEN:
            warnings.simplefilter("ignore", category)
        self._undo.callback(logging.root.setLevel, logging.root.level)
        logging.root.setLevel(logging.INFO)
        for owner, name, stand_in in (
            *((sys, name, stream) for name, stream in self._streams.items()),
            (sys, "argv", ["program"]),
            (time, "sleep", lambda seconds: self._add("sleeps", repr(float(seconds)))),
            (logging.Logger, "callHandlers", log),
            (warnings, "showwarning", lambda _, kind, *__: self._add("warns", kind.__name__)),
        ):
            self._undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, stand_in)
        return self

    def __exit__(self, *_: object) -> None:
        self._environment.close()
        self._undo.close()

    def reset(self) -> None:
        """Forget every call, and delete the files that they wrote."""
        self._environment.close()
        self._describe = _Describer(self._fields)
        self._kept: list[list[Any]] = []
        self._given: list[Any] = []
        self._last: tuple[Any, tuple[Any, ...], dict[str, Any]] = (None, (), {})
        self._calls = 0
        self.error: BaseException | None = None
        if self._files:
            self.sweep()

    def sweep(self) -> None:
        """Empty the folder."""
        for path in Path(self._folder).iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()
        self._files = {}

    def __call__(self, function: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Call a function."""
        return self._watched(function, args, kwargs)

    def again(self) -> Seen:
        """Repeat the last call, with the very same objects."""
        return self._watched(*self._last, known=True)

    def new(self, kind: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Make the object that later steps are about."""

        def make(*args: Any, **kwargs: Any) -> Any:
            self._describe.receiver = kind(*args, **kwargs)
            return self._describe.receiver

        return self._watched(make, args, kwargs)

    def method(self, name: str, /, *args: Any, **kwargs: Any) -> Seen:
        """Call one of the object's methods."""
        it = self._describe.receiver

        def call(*args: Any, **kwargs: Any) -> Any:
            if name in BUILT_IN:
                return getattr(builtins, BUILT_IN[name])(it, *args)
            if name.startswith("__") and name != "__call__" and hasattr(operator, name):
                return getattr(operator, name)(it, *args)
            return getattr(it, name)(*args, **kwargs)

        return self._watched(call, args, kwargs)

    def attribute(self, name: str, /, *value: Any) -> Seen:
        """Read one of the object's attributes or, given a value, set it."""
        it = self._describe.receiver
        return self._watched(lambda *v: (setattr if v else getattr)(it, name, *v), value, {})

    def clear(self) -> Seen:
        """Empty the collections that were passed so far, as their owner might."""
        given = [value for value in self._given if isinstance(value, _CONTAINERS)]
        return self._watched(lambda: [value.clear() for value in given] and None, (), {})

    def setenv(self, name: str, value: str) -> Seen:
        """Set an environment variable, for the rest of the probe."""
        if (before := os.environ.get(name)) is None:
            self._environment.callback(os.environ.pop, name, None)
        else:
            self._environment.callback(os.environ.update, {name: before})
        os.environ[name] = value
        return {}

    def file(self, content: str) -> str:
        """Write a file for a call to read, and return its name."""
        name = f"file{len(self._files) + 1}.txt"
        self._files[name] = content.encode()
        Path(self._folder, name).write_bytes(self._files[name])
        return name

    def _watched(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], known: bool = False
    ) -> Seen:
        # pytest puts its own streams back between a fixture and its test.
        vars(sys).update(self._streams)
        self._calls += 1
        self._last, of_call = (function, args, kwargs), f" of call {self._calls}"
        for name, value in () if known else (*enumerate(args, 1), *kwargs.items()):
            self._given.append(value)
            self._described(value, f"argument {name}{of_call}")
        self._printed()
        self._effects, seen, result = {}, Seen(), None
        try:
            result = function(*args, **kwargs)
            if isinstance(result, types.CoroutineType):
                import asyncio

                seen["awaited"], result = "yes", asyncio.run(result)
        except _RAISED as error:
            self.error, seen["raises"] = error, exception_name(error)
            if carried := self._describe.carried(error):
                seen["carries"] = carried
        except _Flooded:
            seen["ends"] = "after printing a megabyte"
        seen.update(self._side_effects())
        if "raises" not in seen and "ends" not in seen:
            seen = {"returns": self._described(result, f"the result{of_call}"), **seen}
            shared, iterators = self._describe.shared, self._describe.iterators[:20]
            if iterators:
                seen["yields"] = "; ".join(self._yielded(own, of_call, shared) for own in iterators)
            if shared:
                seen["shares"] = "; ".join(shared)
        if self._files or os.listdir(self._folder):  # noqa: PTH208
            seen.update(self._written())
        return {aspect: self._shortened(text) for aspect, text in seen.items()}

    def _described(self, value: Any, path: str) -> str:
        text = self._describe(value, path)
        if self._describe.changeable:
            self._kept.append([value, path, text])
        return text

    def _yielded(
        self, iterator: Any, of_call: str, shared: list[str], outermost: bool = True
    ) -> str:
        """Take the items one by one, with whatever happens on the way to each."""
        parts, end = list[str](), object()
        while len(parts) < _MOST_YIELDED:
            try:
                item = next(iterator, end)
                text = "the end"
            except _RAISED as error:
                self.error, item, text = error, end, f"raises {exception_name(error)}"
            except _Flooded:
                item, text = end, "a megabyte of print"
            effects = "".join(f" ({a} {t})" for a, t in self._side_effects().items())
            if item is end:
                return ", ".join([*parts, text + effects])
            describe = self._described if len(parts) < 10 else self._describe
            text = describe(item, f"item {len(parts) + 1}{of_call}") + effects
            shared += self._describe.shared
            for inner in self._describe.iterators[:3] if outermost else ():
                text += f" (yielding {self._yielded(inner, of_call, [], outermost=False)})"
            parts.append(text)
        return ", ".join([*parts, "and more"])

    def _side_effects(self) -> Seen:
        seen, self._effects, changes = {**self._printed(), **self._effects}, {}, []
        for kept in self._kept:
            if (text := self._describe(kept[0], kept[1])) != kept[2]:
                kept[2] = text
                changes.append(f"{kept[1]} to {text}")
        return {**seen, "changes": "; ".join(changes)} if changes else seen

    def _printed(self) -> Seen:
        if not (self._out.tell() or self._err.tell()):
            return {}
        streams = {"prints": self._out.taken(), "prints to stderr": self._err.taken()}
        plain = {name: _FRAMES.sub("", _ADDRESS.sub("", text)) for name, text in streams.items()}
        return {name: repr(text) for name, text in plain.items() if text}

    def _add(self, aspect: str, text: str) -> None:
        before = self._effects.get(aspect)
        self._effects[aspect] = text if before is None else f"{self._shortened(before)}, {text}"

    def _written(self) -> Seen:
        before, root = self._files, Path(self._folder)
        self._files = {
            path.relative_to(root).as_posix(): path.read_bytes() if path.is_file() else b""
            for path in sorted(root.rglob("*"))
        }
        names = [n for n in {**before, **self._files} if before.get(n) != self._files.get(n)]
        return {"writes": repr({name: self._files.get(name) for name in names})} if names else {}

    def _shortened(self, text: str) -> str:
        text = text.replace(self._folder, ".").replace(self.root, "<program>")
        if len(text) <= _LONGEST:
            return text
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
        return f"{text[: _LONGEST // 3]} ... and more, with the hash '{digest}'"
