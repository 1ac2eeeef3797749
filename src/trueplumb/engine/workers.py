"""Who does the asking. Workers only send and answer; the ledger and the budget stay with one."""

import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from trueplumb.engine.http import Posted, Poster
from trueplumb.errors import TrueplumbError
from trueplumb.models.answers import failed
from trueplumb.models.local.python import files_of
from trueplumb.models.local.sources import Files, require_unchanged
from trueplumb.models.protocol import Endpoint, Material, Model, ModelCard, Say, Spec
from trueplumb.models.providers import open_model
from trueplumb.questions import Answer, Request


class Answered(NamedTuple):
    """A local model's answers to a batch, the time that it took, and the files newly used."""

    answers: list[dict[str, Answer]]
    seconds: float
    files: Files


class Loaded(NamedTuple):
    """A local model's card, and the user's files that went into it."""

    card: ModelCard
    files: Files


# None stands for work whose worker died.
Result = tuple[int, Posted | Answered | None]


class Workers(Protocol):
    """Work is handed over under a ticket, is done at most once, and is collected by that ticket."""

    def width(self) -> int:
        """Return how many batches of a local model to keep under way."""

    def load(self, spec: Spec, material: Material, files: Files) -> Loaded:
        """Load a local model, if these files of its are unchanged."""

    def connect(self, name: str, endpoint: Endpoint) -> None:
        """Get ready to post to a service, which needs its key."""

    def answer(self, ticket: int, name: str, requests: Sequence[Request]) -> None:
        """Have a loaded model answer a batch."""

    def post(self, ticket: int, name: str, body: bytes) -> None:
        """Post a body to a service."""

    def collect(self, timeout: float) -> list[Result]:
        """Return what is done, waiting for at most so long if nothing is."""

    def close(self) -> None:
        """Let go of everything."""


def loaded(model: Model) -> Loaded:
    """Describe a model that has just been loaded."""
    return Loaded(model.card, files_of(model))


def answered(model: Model, requests: Sequence[Request]) -> Answered:
    """Have a model answer. If it raises an error, only the requests that cause it fail."""
    began = time.perf_counter()
    return Answered(_answers(model, requests), time.perf_counter() - began, files_of(model))


def _answers(model: Model, requests: Sequence[Request]) -> list[dict[str, Answer]]:
    try:
        return model.answer(requests)
    except TrueplumbError:
        raise
    except (Exception, SystemExit) as error:
        if len(requests) > 1:
            halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
            return [answers for half in halves for answers in _answers(model, half)]
        failure = failed("error", f"{type(error).__name__}: {error}")
        return [dict.fromkeys(requests[0].questions, failure)]


def drained(results: "queue.SimpleQueue[Result]", timeout: float) -> list[Result]:
    """Take all that a queue holds, waiting for the first."""
    if timeout <= 0 and results.empty():
        return []
    try:
        found = [results.get(timeout=max(timeout, 0.0))]
    except queue.Empty:
        return []
    return found + [results.get() for _ in range(results.qsize())]


class Senders:
    """As many threads as there are open requests. None keeps the process from ending."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._free = threading.Semaphore(0)
        self._count = 0

    def post(self, poster: Poster, body: bytes, deliver: Callable[[Posted], None]) -> None:
        """Post in the background."""

        def job() -> None:
            posted = poster.post(body)
            self._free.release()
            deliver(posted)

        self._jobs.put(job)
        if not self._free.acquire(blocking=False):
            self._count += 1
            threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        """End each thread once it is idle."""
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()


class Here:
    """This process. `ready` holds models that are loaded already."""

    def __init__(self, say: Say, ready: Mapping[str, Model] = {}) -> None:
        self._say, self._models = say, dict(ready)
        self._posters: dict[str, Poster] = {}
        self._senders = Senders()
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()

    def width(self) -> int:
        """A local model takes one batch at a time."""
        return 1

    def load(self, spec: Spec, material: Material, files: Files) -> Loaded:
        """Load a local model, if these files of its are unchanged."""
        if spec.name not in self._models:
            require_unchanged(spec.name, files)
            self._models[spec.name] = open_model(spec, material, self._say)
        return loaded(self._models[spec.name])

    def connect(self, name: str, endpoint: Endpoint) -> None:
        """Read a service's key."""
        self._posters[name] = Poster(endpoint)

    def answer(self, ticket: int, name: str, requests: Sequence[Request]) -> None:
        """Answer a batch, now."""
        self._results.put((ticket, answered(self._models[name], requests)))

    def post(self, ticket: int, name: str, body: bytes) -> None:
        """Post in the background."""
        self._senders.post(self._posters[name], body, lambda p: self._results.put((ticket, p)))

    def collect(self, timeout: float) -> list[Result]:
        """Return what is done."""
        return drained(self._results, timeout)

    def close(self) -> None:
        """End the threads and the connections."""
        self._senders.close()
        for poster in self._posters.values():
            poster.close()
