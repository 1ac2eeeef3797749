"""Run test after test, and note in brief each call of the functions that are watched."""

import contextlib
import inspect
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic  # The real one, bound before the clock is stopped.
from typing import Any

from ..descriptions import exception_name
from ..hooks import Trace
from ..results import Job
from ..watch import Watch
from .calls import Call, literals_of
from .functions import Functions, Hook
from .patches import Patches
from .recorder import Recorder
from .session import Session

# The calls of one function in one test that are noted at most, and the seconds that describing
# them may take, beyond the first few.
_MOST_CALLS, _FEWEST_CALLS, _DESCRIBING = 300, 3, 0.02
_FIRST_CASES = 3


def in_order(session: Session, job: Job) -> list[str]:
    """Put first the tests that were `edited`, and last each test's many cases.

    Between them, a test comes earlier if it names a watched function, or the rarer `words` of the
    change, and later if many of its class have come before.
    """
    names = {part for name in job["watched"] for part in re.findall(r"\w+", name)[-1:]}
    sought, words = names | {*job["words"]}, {}
    for test, item in session.items.items():
        code = getattr(inspect.unwrap(getattr(item, "function", len)), "__code__", None)
        texts = (own for own in getattr(code, "co_consts", ()) if type(own) is str)
        own = {*getattr(code, "co_names", ()), *texts}
        words[test] = {word for word in sought if word in own or word.lower() in test.lower()}
    counts = Counter(word for own in words.values() for word in own)
    turns, ranks = Counter[str](), {}
    for test, own in words.items():
        owner, _, function = (base := test.partition("[")[0]).rpartition("::")
        turns.update([base, owner] if base not in turns else [base])
        worth = 3 * bool(own & names) + max(
            (math.log(len(words) / counts[w]) for w in own), default=0
        )
        is_old = f"{test.partition('::')[0]}::{function}" not in job["edited"]
        ranks[test] = turns[base] > _FIRST_CASES, is_old, math.log(turns[owner]) / 3 - worth
    return sorted(ranks, key=ranks.__getitem__)


class Sweep:
    """Notes the calls of the job's `watched` functions, and of `others` on their objects."""

    def __init__(
        self, job: Job, modules: Job, functions: Functions, see: Watch, trace: Trace
    ) -> None:
        self._see, self._trace, self._marks = see, trace, trace.marks
        self._watched, self._recorder = {*job["watched"]}, Recorder(modules)
        self._calls: dict[str, list[Job]] = {}
        self._counts, self._objects = Counter[str](), dict[int, object]()
        self._active: set[str] = set()
        self._is_describing, self._patches = False, Patches()
        self._spent = 0.0
        for name in dict.fromkeys([*job["watched"], *job["others"]]):
            with contextlib.suppress(OSError, SyntaxError):
                functions.watch(name, self._hook)

    def of(self, session: Session, test: str, following: str | None) -> Job:
        """Run a test. Each call has a digest of what it was `given`, and of what it `did`."""
        self._calls, self._spent, started = {}, 0.0, monotonic()
        self._patches.clear()
        self._trace.clear()
        self._counts.clear()
        self._objects.clear()
        shared = session.shared
        outcome, error = session.run(test, following)
        result = {"test": test, "outcome": outcome, "error": error, "patches": bool(self._patches)}
        for calls in self._calls.values():
            for call, after in zip(calls, [*calls[1:], None], strict=True):
                # What is returned to be run later runs before the next call, as a rule.
                end = call.pop("end", after and after["start"])
                call["marks"] = sorted({*self._marks[call["start"] : end]})
        return result | {
            "seconds": monotonic() - started - self._spent + shared,
            "marks": sorted({*self._marks}),
            "calls": self._calls,
            "written": self._recorder.taken(),
            "literals": literals_of(session.items[test]) if self._calls else [],
        }

    def _hook(self, name: str) -> Hook:
        def called(real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if self._is_describing or name in self._active:
                return real(*args, **kwargs)
            self._active.add(name)
            try:
                with self._recorder.calling(name, args, kwargs):
                    self._counts[name] += 1
                    if is_watched := name.removesuffix("()") in self._watched:
                        self._objects |= {id(it): it for it in args[:1]}
                    is_noted = is_watched or (args and id(args[0]) in self._objects)
                    if is_noted and self._counts[name] <= _MOST_CALLS:
                        return self._noted(name, Call(real, args, kwargs))
                    return real(*args, **kwargs)
            finally:
                self._active.discard(name)

        return called

    def _noted(self, name: str, call: Call) -> Any:
        calls = self._calls.setdefault(name, [])
        arguments = self._recorder.plain(name, call.args, call.kwargs)
        note = Job(number=self._counts[name], arguments=arguments)
        if len(calls) < _FEWEST_CALLS or self._spent < _DESCRIBING:
            note["given"] = self._digest(lambda: call.given(self._see))
        note["start"] = len(self._marks)
        calls.append(note)
        mocked = len(self._patches.called)

        @contextlib.contextmanager
        def ending() -> Iterator[list[Any]]:
            results: list[Any] = []
            try:
                yield results
            except Exception as error:
                results.append(exception_name(error))
                raise
            finally:
                note["mocks"] = self._patches.used_since(mocked)
                if not any(inspect.isgenerator(r) or inspect.isasyncgen(r) for r in results):
                    note["end"] = len(self._marks)
                if "given" in note:
                    after = [results, call.args, dict(sorted(call.kwargs.items()))]
                    note["did"] = self._digest(lambda: self._see.text(after))

        async def awaited() -> Any:
            with ending() as results:
                results.append(await call.function(*call.args, **call.kwargs))
            return results[0]

        if call.function.__code__.co_flags & inspect.CO_COROUTINE:
            return awaited()
        with ending() as results:
            results.append(call.function(*call.args, **call.kwargs))
        return results[0]

    def _digest(self, describe: Callable[[], str]) -> int:
        """Describing a value may run the program's getters, which is no part of the test."""
        self._is_describing, at, started = True, len(self._marks), monotonic()
        try:
            text = self._see.shortened(describe())
        finally:
            self._is_describing = False
            del self._marks[at:]
            self._spent += monotonic() - started
        return zlib.crc32(text.encode(errors="replace"))
