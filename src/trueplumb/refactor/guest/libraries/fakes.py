"""Stand-ins for the program's collaborators. They reply as a probe says, and note each call.

A question's reply depends on its arguments, and not on its turn, so that two versions get the same
replies however they ask. A command gets each of its replies in turn.
"""

import copy
import functools
import inspect
import itertools
import opcode
import re
import sys
import zlib
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any, NamedTuple

from ..descriptions import SPECIAL, Describer
from ..journal import JOURNAL

_ORDERS = re.compile(
    r"(?i)_*a?(add|append|create|insert|save|store|write|set|put|post|patch|update|upsert|delete"
    r"|remove|clear|send|publish|emit|notify|charge|refund|pay|commit|rollback|close|push|pop|next"
    r"|enqueue|submit|upload|incr|increment|decr|acquire|release|reserve|cancel|recv|receive)(_|$)"
    r"|fetch(one|many)|read(line)?$|get_(nowait|next|or_create)"
)
_QUESTIONS = re.compile(
    r"_*(get|find|fetch|load|lookup|list|count|search|query|select|filter|order_by|where|is|has|can"
    r"|exists|contains|to|as|all|first|keys|values|items|json|current|now|today)(_|[A-Z]|$)"
)
# Each of these goes to a server, so it matters how often it is asked.
_REMOTE = re.compile(r"(?i)(client|http|api|requests)\d*\.(get|fetch|query)$")
_STATEMENT = re.compile(r"\s*(SELECT|INSERT|UPDATE|DELETE|WITH|CREATE)\s")
_PRESENCE = ("exists", "has", "contains", "has_key")
_STORING, _FORGETTING = ("set", "put"), ("delete", "remove")
_AS_WITH = ("close", "aclose", "commit", "rollback", "begin", "open", "stop", "quit", "shutdown")
_HELD = ("iter", "len", "contains", "getitem", "setitem", "delitem", "reversed")
_MOST_CALLS = 3_000


class _Endless(BaseException):
    """The code waits for a reply that will never come."""


class _Fault(NamedTuple):
    kind: type[BaseException]


class _Replies(NamedTuple):
    """Those `when` a call's first argument is a key come before the others."""

    replies: tuple[Any, ...]
    when: dict[Any, Any]
    is_command: bool
    is_awaited: bool = False


def returns(*replies: Any, when: dict[Any, Any] | None = None) -> _Replies:
    """Make a method that is called for its result."""
    return _Replies(replies or (None,), when or {}, False)


def does(*replies: Any, when: dict[Any, Any] | None = None) -> _Replies:
    """Make a method that is called for its effect, or until it gives another reply."""
    return _Replies(replies or (None,), when or {}, True)


def awaited(method: _Replies) -> _Replies:
    """Make a method a coroutine."""
    return method._replace(is_awaited=True)


def raises(kind: type[BaseException]) -> _Fault:
    """Make a reply that is an exception."""
    return _Fault(kind[0] if isinstance(kind, tuple) else kind)


def callback(name: str, method: _Replies) -> Callable[..., Any]:
    """Make a function whose calls are noted."""
    return _Role(_unique(name), None, {}).function("", method)


def having(instance: Any, /, **attributes: Any) -> Any:
    """Return an instance of the program's, with these attributes set."""
    for name, value in attributes.items():
        setattr(instance, name, value)
    return instance


def subclass(base: type, /, **members: Any) -> type:
    """Make a class in which these stand for the abstract members of another."""
    methods = {key: own for key, own in members.items() if type(own) is _Replies}
    role = _Role(_unique("self"), base, methods)
    space = members | {key: staticmethod(role.function(key, methods[key])) for key in methods}
    return type(base)(base.__name__, (base,), space | {"__module__": base.__module__})


class _Role:
    """What a fake knows. It gives back what was stored in it, and lacks what it says it lacks."""

    def __init__(self, name: str, spec: type | None, methods: dict[str, _Replies]) -> None:
        self.name, self.spec, self.methods = name, spec, methods
        self.stored: dict[str, Any] = {}
        self.at_first = ""

    def function(self, member: str, method: _Replies) -> Callable[..., Any]:
        callee, turns = f"{self.name}.{member}".rstrip("."), [0]

        def call(*args: Any, **kwargs: Any) -> Any:
            args, kwargs = self._bound(member, *_received(args, kwargs))
            text, replies = _arguments(args, kwargs), method.replies
            first = next(iter((*args, *kwargs.values())), None)
            if type(first) is str and first in method.when:
                replies = (method.when[first],)
            # A queue's `get` takes an item away.
            is_order = method.is_command or _ORDERS.match(member) or (member, text) == ("get", "")
            reply = replies[(turns[0] + (0 if is_order else _hashed(text))) % len(replies)]
            if not JOURNAL.muted:
                if (count := JOURNAL.count + 1) > _MOST_CALLS:
                    raise _Endless
                JOURNAL.count, is_fault = count, type(reply) is _Fault
                turns[0] += bool(is_order or is_fault)
                is_free = _QUESTIONS.match(member) and not _REMOTE.search(callee)
                note = JOURNAL.question if is_free else JOURNAL.request
                (JOURNAL.command if is_order or is_fault else note)(callee, text)
            if type(reply) is _Fault:
                raise _made(reply.kind)
            return _fresh(self._consistent(member, (*args, *kwargs.values()), reply))

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            return call(*args, **kwargs)

        function = coroutine if method.is_awaited else call
        function.__name__ = function.__qualname__ = member or self.name
        return function

    def _bound(self, member: str, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """Put arguments in one form, where a signature says that two forms are the same call."""
        if self.spec is None or (signature := _signature(self.spec, member)) is None:
            return args, kwargs
        bound = signature.bind(None, *args, **kwargs)
        bound.apply_defaults()
        defaults = {name: own.default for name, own in signature.parameters.items()}
        named = {k: v for k, v in bound.kwargs.items() if k not in defaults or v is not defaults[k]}
        placed = [*zip(bound.args, [*defaults.values(), *[named] * len(args)], strict=False)][1:]
        while placed and placed[-1][0] is placed[-1][1]:
            placed.pop()
        return tuple(value for value, _ in placed), named

    def _consistent(self, member: str, args: tuple[Any, ...], reply: Any) -> Any:
        if not args or member not in ("get", *_PRESENCE, *_STORING, *_FORGETTING):
            return reply
        key = _arguments(args[:1], {})
        if member in _FORGETTING or (member in _STORING and args[1:]):
            self.stored[key] = _fresh(args[1]) if member in _STORING else None
        elif key in self.stored and member not in _STORING:
            return self.stored[key] if member == "get" else self.stored[key] is not None
        elif member == "get":
            tests = (self.methods[name].replies for name in _PRESENCE if name in self.methods)
            return None if any(own[_hashed(key) % len(own)] is False for own in tests) else reply
        return reply


class Fake:
    """An object with these attributes and methods, which passes for an instance of `spec`.

    It is iterated and indexed as what it is `holding`. Any other member is improvised.
    """

    __slots__ = ("__dict__", "__weakref__", "_role")
    _role: _Role

    def __new__(cls, *_: Any, **members: Any) -> "Fake":
        """Only one that holds something, or can be called, has the methods for that."""
        return object.__new__(_variant("holding" in members, "__call__" in members))

    def __init__(self, name: str, spec: type | None = None, /, **members: Any) -> None:
        methods = {key: own for key, own in members.items() if type(own) is _Replies}
        self._role = role = _Role(_unique(name), spec, methods)
        vars(self).update(members, **{key: role.function(key, methods[key]) for key in methods})
        role.at_first = _state(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._role.spec or type(self)

    def __getattr__(self, name: str) -> Any:
        # `hasattr` and `getattr` only ask whether there is such a member.
        frame = sys._getframe(1)
        step = opcode.opname[frame.f_code.co_code[frame.f_lasti]]
        if name.startswith("__") or not step.startswith(("LOAD_ATTR", "LOAD_METHOD")):
            raise AttributeError(f"The Fake {self._role.name} has no attribute {name!r}")
        JOURNAL.improvise(member := f"{self._role.name}.{name}")
        return _improvised(member)

    def __repr__(self) -> str:
        return f"<{self._role.name}>"

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> "Fake":
        methods = self._role.methods
        if "acquire" in methods:
            self.acquire()
            return self
        if not methods.keys().isdisjoint(_AS_WITH):
            JOURNAL.improvise(f"{self._role.name} in a with")
        JOURNAL.command(f"{self._role.name}.__enter__", "")
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if "acquire" in self._role.methods:
            self.release()
        else:
            JOURNAL.command(f"{self._role.name}.__exit__", kind.__name__ if kind else "")

    async def __aenter__(self) -> "Fake":
        return self.__enter__()

    async def __aexit__(self, kind: type | None, *_: object) -> None:
        self.__exit__(kind)

    def __copy__(self) -> "Fake":
        other = object.__new__(type(self))
        other._role = self._role
        vars(other).update(vars(self))
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fake":
        vars(other := copy.copy(self)).update(copy.deepcopy(vars(self), memo))
        return other


@functools.cache
def _variant(holds: bool, is_callable: bool, is_awaitable: bool = False) -> type[Fake]:
    def handed_on(name: str) -> Callable[..., Any]:
        return lambda self, *args: getattr(self.holding, name)(*args)

    async def one_by_one(self: Fake) -> AsyncIterator[Any]:
        for item in self.holding:
            yield item

    def itself(self: Fake) -> Generator[None, None, Fake]:
        yield from ()
        return self

    space: dict[str, Any] = {"__slots__": ()}
    if holds:
        space |= {f"__{name}__": handed_on(f"__{name}__") for name in _HELD}
        space["__aiter__"] = one_by_one
    if is_callable:
        space["__call__"] = lambda self, /, *args, **named: vars(self)["__call__"](*args, **named)
    if is_awaitable:
        space["__await__"] = itself
    return type("Fake", (Fake,), space)


def _improvised(name: str) -> Fake:
    """Return a member of which nothing is known. What comes of calling it is another."""

    def call(*args: Any, **kwargs: Any) -> Fake:
        method, (args, kwargs) = name.rpartition(".")[2], _received(args, kwargs)
        if not JOURNAL.muted:
            note = JOURNAL.question if _QUESTIONS.match(method) else JOURNAL.request
            (JOURNAL.command if _ORDERS.match(method) else note)(name, _arguments(args, kwargs))
        return _improvised(f"{name}({_arguments(args, kwargs)})"[-200:])

    fake = object.__new__(_variant(False, True, True))
    fake._role, vars(fake)["__call__"] = _Role(name, None, {}), call
    return fake


@functools.lru_cache(maxsize=256)
def _signature(spec: type, member: str) -> inspect.Signature | None:
    function = inspect.getattr_static(spec, member, None)
    return inspect.signature(function) if inspect.isfunction(function) else None


def _unique(name: str) -> str:
    JOURNAL.names[name] += 1
    return name if JOURNAL.names[name] == 1 else f"{name}{JOURNAL.names[name]}"


def _received(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Take the items of what is lazy, as a collaborator would, and note each function's name."""

    def taken(value: Any) -> Any:
        if inspect.isroutine(value) and value.__name__ != "<lambda>":
            JOURNAL.improvise(f"the function {value.__name__}")
        is_lazy = isinstance(value, Iterator) and type(value).__module__ in (
            "builtins",
            "itertools",
        )
        return [*itertools.islice(value, _MOST_CALLS)] if is_lazy else value

    return tuple(map(taken, args)), {name: taken(own) for name, own in kwargs.items()}


def _arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    describe = Describer(JOURNAL.fields)
    named = (f"{name}={describe(_settled(kwargs[name]), '')}" for name in sorted(kwargs))
    return ", ".join([*(describe(_settled(own), "") for own in args), *named])


def _settled(value: Any, depth: int = 0) -> Any:
    """Return data as a collaborator is taken to read it: by key, a tuple as a list, SQL by word."""
    if type(value) is dict and depth < 5 and all(type(key) is str for key in value):
        return {key: _settled(value[key], depth + 1) for key in sorted(value)}
    if type(value) is str and _STATEMENT.match(value):
        return " ".join(value.split())
    is_sequence = type(value) in (list, tuple) and depth < 5
    return [_settled(own, depth + 1) for own in value] if is_sequence else value


def _hashed(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) >> 4


def _made(kind: type[BaseException]) -> BaseException:
    try:
        return kind("a fault")
    except Exception:
        return kind.__new__(kind)


def _fresh(reply: Any) -> Any:
    """Copy a reply's collections. Whether a collaborator shares its own with callers is unknown."""
    if type(reply) is dict:
        return {key: _fresh(item) for key, item in reply.items()}
    return type(reply)(map(_fresh, reply)) if type(reply) in (list, set) else reply


def _state(fake: Fake) -> str:
    """Describe a fake's attributes, and the objects that it replies with."""
    methods = fake._role.methods
    state = {key: own for key, own in vars(fake).items() if not inspect.isfunction(own)}
    for key, method in methods.items():
        replies = (*method.replies, *method.when.values())
        if held := [own for own in replies if isinstance(own, list) or hasattr(own, "__dict__")]:
            state[f"{key}()"] = held
    describe = Describer(JOURNAL.fields)
    return ", ".join(f"{key}={describe(state[key], '')}" for key in sorted(state))


def _fake_in_words(fake: Fake, describer: Describer, _: str) -> str:
    """A fake goes by its name until something in it changes."""
    describer.changeable = True
    role = fake._role
    if role in _being_described:
        return role.name
    _being_described.append(role)
    try:
        state = _state(fake)
    finally:
        _being_described.pop()
    return role.name if state == role.at_first else f"{role.name}({state})"


_being_described: list[_Role] = []
SPECIAL[Fake] = _fake_in_words
