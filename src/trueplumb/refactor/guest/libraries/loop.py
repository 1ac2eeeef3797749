"""One event loop for a whole probe, which starts no thread."""

import asyncio
import contextlib
import contextvars
import sys
from collections.abc import Awaitable, Iterator
from typing import Any, cast


class LoopSteps:
    """Awaits everything in one task, since what one step enters another may leave."""

    def __init__(self, see: Any) -> None:
        self._loop = cast(Any, asyncio.new_event_loop())
        self._loop.run_in_executor = self._in_executor
        # A long sleep is one wait, and a short one must not be lost in rounding.
        self._loop._clock_resolution = 1e-5
        see.replace(asyncio.base_events, "MAXIMUM_SELECT_TIMEOUT", float("inf"))
        self._waiting: asyncio.Queue[Any] = asyncio.Queue()
        self._worker = self._loop.create_task(self._work())
        see.undo.callback(self._close)
        if threads := sys.modules.get("anyio.to_thread"):
            see.replace(threads, "run_sync", self._in_thread)

    def run(self, awaitable: Awaitable[Any]) -> Any:
        """Return what is awaited."""
        done = self._loop.create_future()
        self._waiting.put_nowait((awaitable, done))
        result, error = self._loop.run_until_complete(done)
        if error is not None:
            raise error
        return result

    def items(self, iterator: Any) -> Iterator[Any]:
        """Yield the items of an asynchronous iterator."""
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield self.run(anext(iterator))

    async def _work(self) -> None:
        while True:
            awaitable, done = await self._waiting.get()
            try:
                done.set_result((await awaitable, None))
            except BaseException as error:
                done.set_result((None, error))

    def _in_executor(self, _: object, function: Any, *args: Any) -> Any:
        done = self._loop.create_future()
        asyncio.events._set_running_loop(None)
        try:
            done.set_result(contextvars.copy_context().run(function, *args))
        except Exception as error:
            done.set_exception(error)
        finally:
            asyncio.events._set_running_loop(self._loop)
        return done

    async def _in_thread(self, function: Any, *args: Any, **_: Any) -> Any:
        return await self._in_executor(None, function, *args)

    def _close(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        with contextlib.suppress(BaseException):
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()
