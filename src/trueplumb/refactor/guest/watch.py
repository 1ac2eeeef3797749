"""Make a call, and see all that it does."""

import builtins
import contextlib
import functools
import hashlib
import importlib
import io
import logging
import operator
import os
import sys
import tempfile
import types
import warnings
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from .clock import Clock, replace
from .descriptions import ADDRESS, CONTAINERS, FUNCTION, Describer, Seen, exception_name
from .effects import Surroundings, set_variable, shared_effects
from .folder import Folder
from .journal import JOURNAL
from .streams import Arguments, Endless, Input, Output, record_in_words

# These methods are called as a user would, since Python has fallbacks for some.
BUILT_IN = {
    f"__{name}__": name
    for name in ("bool", "len", "iter", "next", "reversed", "str", "repr", "int", "float", "format")
}
CONTEXT_MANAGER = "<a context manager>"

_RAISED = (Exception, SystemExit, KeyboardInterrupt, GeneratorExit)
_UNSEEN = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning, SyntaxWarning)
_LONGEST, _MOST_YIELDED = 1_500, 200
# Python's own wrappers set these.
_OF_WRAPPERS = {*functools.WRAPPER_ASSIGNMENTS, "__wrapped__", "__signature__", "cache_parameters"}
# This holds help texts. What it declares is compared through the commands.
_OF_WRAPPERS.add("__click_params__")
_CALLERS = ("builtins", "functools")
_LONGEST_WAIT = timedelta(days=40_000).total_seconds()


class Watch(contextlib.ExitStack):
    """Makes calls, and returns what each did. It must be entered in an empty folder of its own.

    `fields` names the public fields of the program's classes, and `root` is the program's folder.
    A text beyond the `longest` is cut, and ends with its hash. `made` has the latest results, by
    name, and `undo` is closed when the probe ends. Any other attribute is a library's steps.
    """

    longest = _LONGEST

    def __init__(self, fields: dict[str, list[str]]) -> None:
        super().__init__()
        self.fields, self._outputs = fields, {"prints": Output(), "prints to stderr": Output()}
        self.stdin, self.argv = Input(), Arguments(["program"])
        out, err = (own.text for own in self._outputs.values())
        empty = io.TextIOWrapper(io.BufferedReader(self.stdin), "utf-8")
        self.streams = types.SimpleNamespace(stdin=empty, stdout=out, stderr=err)
        self.clock = Clock(lambda seconds: self.note("sleeps", repr(seconds)))
        self._outside = shared_effects()
        self._effects: Seen = {}
        self.root = os.getcwd()  # noqa: PTH109 - a string, since it is read at every call
        self.folder, self.undo = Folder(self.root), contextlib.ExitStack()
        self.made: dict[str, Any] = {}
        self.reset()

    def __getattr__(self, name: str) -> Any:
        steps = vars(self)[name] = library(name)(self)
        self.undo.callback(vars(self).pop, name)
        return steps

    def __enter__(self) -> "Watch":
        def log(_: object, record: logging.LogRecord) -> None:
            if text := record_in_words(record, self.text):
                self.note("logs", text)

        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        for category in _UNSEEN:
            warnings.simplefilter("ignore", category)
        self.callback(logging.root.setLevel, logging.root.level)
        logging.root.setLevel(logging.INFO)
        # A test that is running has its own clock, and its own home.
        if not self.clock.stopped:
            self.callback(os.environ.update, HOME=os.getenv("HOME", ""))
            os.environ["HOME"] = self.folder.path
        for owner, name, stand_in in (
            *self.clock.stand_ins(),
            *((sys, name, stream) for name, stream in vars(self.streams).items()),
            (sys, "argv", self.argv),
            (tempfile, "tempdir", self.folder.path),
            (logging.Logger, "callHandlers", log),
            (warnings, "showwarning", lambda _, kind, *__: self.note("warns", kind.__name__)),
        ):
            self.callback(replace(owner, name, stand_in))
        self.enter_context(self.undo)
        return self

    def reset(self, laid_open: Collection[str] = ()) -> None:
        """Forget every call, and delete the files that they wrote."""
        # What was left open may do anything as it closes.
        with contextlib.suppress(*_RAISED, Endless):
            self.made.clear()
            self.undo.close()
        self._describe = Describer(self.fields, laid_open)
        JOURNAL.reset(self.fields)
        self._kept: list[list[Any]] = []
        self._given: list[Any] = []
        self._last: Any = None
        self._calls, self._into, self._callee = 0, "f", None
        self._private = FUNCTION in laid_open
        self.error: BaseException | None = None
        if self.folder.files:
            self.folder.sweep()

    def sweep(self) -> None:
        """Empty the folder."""
        self.folder.sweep()

    def adopt(self) -> None:
        """Take the files that are in the folder as given, and not as written by the next call."""
        self.folder.written()

    def forget(self) -> None:
        """Stop looking for changes in what was passed and returned so far."""
        self._kept.clear()

    def replace(self, owner: object, name: str, stand_in: object) -> None:
        """Set an attribute, for the rest of the probe."""
        self.undo.callback(replace(owner, name, stand_in))

    def note(self, aspect: str, text: str) -> None:
        """Add to what the running call does."""
        before = self._effects.get(aspect)
        self._effects[aspect] = text if before is None else f"{self.shortened(before)}, {text}"

    def text(self, value: Any) -> str:
        """Describe a value that the call hands to something else."""
        return Describer(self.fields)(value, "")

    def awaited(self, value: Any) -> Any:
        """Return a value or, if it must be awaited, what that gives."""
        return self.loop.run(value) if hasattr(type(value), "__await__") else value

    def unobserved(self, function: Any) -> Any:
        """Return what a function gives, which only sets the scene. It reaches no network."""
        self._outside.tried = lambda _: None
        try:
            return self.awaited(function())
        finally:
            self._outside.tried = None
            self.adopt()

    def __call__(self, function: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Call a function."""
        return self.into("f", function, *args, **kwargs)

    def into(self, result: str, function: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Call a function, and give its result a name."""
        self._last, self._into, self._callee = lambda: function(*args, **kwargs), result, function
        if not self._calls:
            self.adopt()
        for name, value in (*enumerate(args, 1), *kwargs.items()):
            self._given.append(value)
            self._described(value, f"argument {name} of call {self._calls + 1}")
        return self.again()

    def again(self) -> Seen:
        """Make the last call, with the very same objects."""
        # pytest puts its own streams back between a fixture and its test.
        vars(sys).update(vars(self.streams))
        self._calls += 1
        self._printed()
        before = Surroundings()
        self._outside.tried = lambda text: self.note("tries", text)
        try:
            seen = self._called() | before.changes(self.undo)
        finally:
            self._outside.tried = None
        if written := self.folder.written():
            seen["writes"] = repr(written)
        return {aspect: self.shortened(text) for aspect, text in seen.items()}

    def new(self, kind: Any, /, *args: Any, **kwargs: Any) -> Seen:
        """Make the object that later steps are about."""

        def make(*args: Any, **kwargs: Any) -> Any:
            self.made["it"] = self._describe.receiver = kind(*args, **kwargs)
            return self._describe.receiver

        return self(make, *args, **kwargs)

    def method(self, name: str, /, *args: Any, **kwargs: Any) -> Seen:
        """Call one of the object's methods."""
        it = self._describe.receiver

        def call(*args: Any, **kwargs: Any) -> Any:
            if name in BUILT_IN:
                return getattr(builtins, BUILT_IN[name])(it, *args)
            if name.startswith("__") and name != "__call__" and name in vars(operator):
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
        self.undo.callback(set_variable, name, os.environ.get(name))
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
        return self.folder.add(content.encode())

    def attributes(self, function: Any) -> str:
        """Describe what was set on a function. Its private attributes count if it is laid open."""
        held = getattr(function, "__dict__", {}) if type(function).__module__ in _CALLERS else {}
        names = (n for n in sorted(held) if self._private or n[0] != "_" or n.endswith("__"))
        return ", ".join(f"{n}={self.text(held[n])}" for n in names if n not in _OF_WRAPPERS)

    def _called(self) -> Seen:
        self._effects, seen, result, of_call = {}, Seen(), None, f" of call {self._calls}"
        try:
            result = self._last()
            if isinstance(result, types.CoroutineType):
                seen["awaited"], awaitable, result = "yes", result, None
                result = self.loop.run(awaitable)
        except _RAISED as error:
            self.error, seen["raises"] = error, exception_name(error)
            if carried := self._describe.carried(error, self._given):
                seen["carries"] = carried
        except Endless as error:
            seen["ends"] = str(error)
        self.made[self._into] = result
        seen.update(self._side_effects())
        if "raises" not in seen and "ends" not in seen:
            if hasattr(type(result), "__anext__"):
                seen["awaited"], result = "item by item", self.loop.items(result)
            seen = {"returns": self._returned(result, f"the result{of_call}"), **seen}
            shared, iterators = self._describe.shared, self._describe.iterators[:20]
            if iterators:
                seen["yields"] = "; ".join(self._yielded(own, of_call, shared) for own in iterators)
            if shared:
                seen["shares"] = "; ".join(shared)
        return seen

    def _returned(self, value: Any, path: str) -> str:
        """Describe a result. How a function or a context manager is built is no behaviour."""
        kind = type(value)
        if hasattr(kind, "__enter__") or hasattr(kind, "__aenter__"):
            is_private = kind.__name__[0] == "_" and kind.__module__ not in sys.stdlib_module_names
            if is_private or kind.__module__ == "contextlib" or kind is self._callee:
                self._described(None, path)
                return CONTEXT_MANAGER
        if not (text := self._described(value, path)).startswith(FUNCTION):
            return text
        named = " named 'work'" if getattr(value, "__name__", "") == "work" else ""
        return FUNCTION + named + (f" with {held}" if (held := self.attributes(value)) else "")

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
            except Endless as error:
                item, text = end, f"ends {error}"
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
        seen |= JOURNAL.taken(self.error)
        for kept in self._kept:
            if (text := self._describe(kept[0], kept[1])) != kept[2]:
                kept[2] = text
                changes.append(f"{kept[1]} to {text}")
        return {**seen, "changes": "; ".join(changes)} if changes else seen

    def _printed(self) -> Seen:
        return {name: repr(text) for name, own in self._outputs.items() if (text := own.taken())}

    def shortened(self, text: str) -> str:
        """Return a text without this machine's paths and addresses, and cut if it is long."""
        text = text.replace(self.folder.path, ".").replace(self.root, "<program>")
        text = ADDRESS.sub("", text)
        if len(text) <= self.longest:
            return text
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
        return f"{text[: _LONGEST // 3]} ... and more, with the hash '{digest}'"


@functools.cache
def library(name: str) -> Any:
    """Return the class of a library's steps."""
    try:
        module = importlib.import_module(f"{__package__}.libraries.{name}")
    except ModuleNotFoundError:
        raise AttributeError(name) from None
    return getattr(module, f"{name.title()}Steps")
