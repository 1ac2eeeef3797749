"""Make a call, and see all that it does."""

import builtins
import contextlib
import hashlib
import io
import logging
import operator
import os
import re
import shutil
import sys
import tempfile
import types
import warnings
from collections.abc import Callable, Collection
from datetime import timedelta
from pathlib import Path
from typing import Any

from .clock import Clock, replace
from .descriptions import ADDRESS, CONTAINERS, Describer, Seen, exception_name
from .effects import shared_effects

# These methods are called as a user would, since Python has fallbacks for some.
BUILT_IN = {
    f"__{name}__": name
    for name in ("bool", "len", "iter", "next", "reversed", "str", "repr", "int", "float", "format")
}

_RAISED = (Exception, SystemExit, KeyboardInterrupt, GeneratorExit)
_UNSEEN = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning, SyntaxWarning)
_FRAMES = re.compile(r"(?<=Traceback \(most recent call last\):\n)(  .*\n)+")
_LONGEST, _MOST_PRINTED, _MOST_YIELDED = 1_500, 1_000_000, 200
_LONGEST_WAIT = timedelta(days=40_000).total_seconds()
_OF_EVERY_RECORD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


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


class _Input(io.StringIO):
    """An empty standard input, which calls `reading` when it is read."""

    reading: Callable[[], None] = staticmethod(lambda: None)

    def read(self, _: Any = None, /) -> str:
        self.reading()
        return ""

    def readline(self, _: Any = None, /) -> Any:
        return self.read()


class _Arguments(list[str]):
    """A command line with no arguments, which calls `reading` when they are looked for."""

    reading: Callable[[], None] = staticmethod(lambda: None)

    def __getitem__(self, at: Any) -> Any:
        if at != 0:
            self.reading()
        return super().__getitem__(at)

    def __len__(self) -> int:
        self.reading()
        return super().__len__()


class Watch(contextlib.ExitStack):
    """Makes calls, and returns what each did. It must be entered in an empty folder of its own.

    `fields` names the public fields of the program's classes, and `root` is the program's folder.
    """

    def __init__(self, fields: dict[str, list[str]]) -> None:
        super().__init__()
        self.fields, self._out, self._err = fields, _Stream(), _Stream()
        self.stdin, self.argv = _Input(), _Arguments(["program"])
        self._streams: dict[str, Any] = {"stdin": self.stdin} | {
            name: io.TextIOWrapper(stream, "utf-8", "backslashreplace", "", write_through=True)
            for name, stream in (("stdout", self._out), ("stderr", self._err))
        }
        self.clock = Clock(lambda seconds: self._add("sleeps", repr(seconds)))
        self._outside = shared_effects()
        self._effects: Seen = {}
        self._folder = os.getcwd()  # noqa: PTH109 - a string, since it is read at every call
        self._files: dict[str, bytes] = {}
        self._environment = contextlib.ExitStack()
        self.root = self._folder
        self.reset()

    def __enter__(self) -> "Watch":
        def log(_: object, record: logging.LogRecord) -> None:
            traceback = " with a traceback" if record.exc_info else ""
            text = f"{record.levelname} {record.getMessage()!r}{traceback}"
            # A logger that is named for its module moves with its code.
            if record.name != "root" and record.name not in sys.modules:
                text += f" to {record.name}"
            extra = sorted(vars(record).keys() - _OF_EVERY_RECORD)
            if fields := {name: vars(record)[name] for name in extra}:
                text += f" with {Describer(self.fields)(fields, '')}"
            self._add("logs", text)

        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        for category in _UNSEEN:
            warnings.simplefilter("ignore", category)
        self.callback(logging.root.setLevel, logging.root.level)
        logging.root.setLevel(logging.INFO)
        for owner, name, stand_in in (
            *self.clock.stand_ins(),
            *((sys, name, stream) for name, stream in self._streams.items()),
            (sys, "argv", self.argv),
            (tempfile, "tempdir", self._folder),
            (logging.Logger, "callHandlers", log),
            (warnings, "showwarning", lambda _, kind, *__: self._add("warns", kind.__name__)),
        ):
            self.callback(replace(owner, name, stand_in))
        self.enter_context(self._environment)
        return self

    def reset(self, laid_open: Collection[str] = ()) -> None:
        """Forget every call, and delete the files that they wrote."""
        self._environment.close()
        self._describe = Describer(self.fields, laid_open)
        self._kept: list[list[Any]] = []
        self._given: list[Any] = []
        self._last: Any = None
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
        self._last = lambda: function(*args, **kwargs)
        for name, value in (*enumerate(args, 1), *kwargs.items()):
            self._given.append(value)
            self._described(value, f"argument {name} of call {self._calls + 1}")
        return self.again()

    def again(self) -> Seen:
        """Make the last call, with the very same objects."""
        # pytest puts its own streams back between a fixture and its test.
        vars(sys).update(self._streams)
        self._calls += 1
        self._printed()
        # A copy of `os.environ` itself would decode every variable, at every call.
        variables = dict(vars(os.environ)["_data"])
        self._outside.tried = lambda text: self._add("tries", text)
        try:
            seen = self._called()
        finally:
            self._outside.tried = None
        if variables != vars(os.environ)["_data"]:
            seen["sets"] = self._set_since(variables)
        if (folder := os.getcwd()) != self._folder:  # noqa: PTH109
            seen["moves"] = repr(folder)
            os.chdir(self._folder)
        if self._files or os.listdir(self._folder):  # noqa: PTH208
            seen.update(self._written())
        return {aspect: self._shortened(text) for aspect, text in seen.items()}

    def new(self, kind: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Make the object that later steps are about."""

        def make(*args: Any, **kwargs: Any) -> Any:
            self._describe.receiver = kind(*args, **kwargs)
            return self._describe.receiver

        return self(make, *args, **kwargs)

    def method(self, name: str, /, *args: Any, **kwargs: Any) -> Seen:
        """Call one of the object's methods."""
        it = self._describe.receiver

        def call(*args: Any, **kwargs: Any) -> Any:
            if name in BUILT_IN:
                return getattr(builtins, BUILT_IN[name])(it, *args)
            if name.startswith("__") and name != "__call__" and hasattr(operator, name):
                return getattr(operator, name)(it, *args)
            return getattr(it, name)(*args, **kwargs)

        return self(call, *args, **kwargs)

    def attribute(self, name: str, /, *value: Any) -> Seen:
        """Read one of the object's attributes or, given a value, set it."""
        it = self._describe.receiver
        return self(lambda *v: (setattr if v else getattr)(it, name, *v), *value)

    def clear(self) -> Seen:
        """Empty the collections that were passed so far, as their owner might."""
        given = [value for value in self._given if isinstance(value, CONTAINERS)]
        return self(lambda: [value.clear() for value in given] and None)

    def setenv(self, name: str, value: str) -> Seen:
        """Set an environment variable, for the rest of the probe."""
        self._restore(name, os.environ.get(name))
        os.environ[name] = value
        return {}

    def wait(self, **span: int) -> Seen:
        """Let so many seconds, hours or days pass. The sign is ignored."""
        ((unit, count),) = span.items()
        seconds = abs(count) * timedelta(**{unit: 1}).total_seconds()
        self.clock.elapsed = min(self.clock.elapsed + seconds, _LONGEST_WAIT)
        return {}

    def until(self, moment: str) -> Seen:
        """Let time pass until a moment, which is local unless it has an offset."""
        self.clock.advance(moment)
        return {}

    def file(self, content: str) -> str:
        """Write a file for a call to read, and return its name."""
        name = f"file{len(self._files) + 1}.txt"
        self._files[name] = content.encode()
        Path(self._folder, name).write_bytes(self._files[name])
        return name

    def _called(self) -> Seen:
        self._effects, seen, result, of_call = {}, Seen(), None, f" of call {self._calls}"
        try:
            result = self._last()
            if isinstance(result, types.CoroutineType):
                import asyncio

                seen["awaited"], result = "yes", asyncio.run(result)
        except _RAISED as error:
            self.error, seen["raises"] = error, exception_name(error)
            if carried := self._describe.carried(error, self._given):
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
        return seen

    def _set_since(self, variables: dict[Any, Any]) -> str:
        before = {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}
        names = sorted(n for n in {*before, *os.environ} if before.get(n) != os.environ.get(n))
        for name in names:
            self._restore(name, before.get(name))
        return repr({name: os.environ.get(name) for name in names})

    def _restore(self, name: str, value: str | None) -> None:
        """Give an environment variable this value again when the probe ends."""
        if value is None:
            self._environment.callback(os.environ.pop, name, None)
        else:
            self._environment.callback(os.environ.update, {name: value})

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
                if carried := self._describe.carried(error, self._given):
                    text += f" with {carried}"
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
        plain = {name: _FRAMES.sub("", text) for name, text in streams.items()}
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
        text = ADDRESS.sub("", text)
        if len(text) <= _LONGEST:
            return text
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
        return f"{text[: _LONGEST // 3]} ... and more, with the hash '{digest}'"
