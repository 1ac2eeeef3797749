"""Who does the asking. Workers only send and answer; the ledger and the budget stay with one."""

import queue
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from trueplumb.errors import ModelUnavailableError, TrueplumbError
from trueplumb.models.answers import all_failed
from trueplumb.models.local.sources import require_unchanged
from trueplumb.models.protocol import (
    Answers,
    Endpoint,
    Files,
    Material,
    Model,
    ModelCard,
    Say,
    Spec,
)
from trueplumb.models.providers import open_model
from trueplumb.questions import Request

if TYPE_CHECKING:
    from trueplumb.engine.http import Poster

ID_HEADERS = ("x-typesafe-request-id", "x-request-id", "request-id", "apim-request-id")
READ_HEADERS = {*ID_HEADERS, "retry-after", "retry-after-ms", "x-should-retry", "location"}


class Posted(NamedTuple):
    """A reply with any key hidden or, with no `status`, why none came and whether it was `sent`."""

    status: int | None
    text: str
    headers: dict[str, str]
    seconds: float
    sent: bool = True


class Answered(NamedTuple):
    """A local model's answers to a batch, the time that it took, and the files newly used."""

    answers: list[Answers]
    seconds: float
    files: Files


# A body for a service, or a batch for a local model.
Work = bytes | list[Request]
# None stands for work whose worker died.
Result = tuple[int, Posted | Answered | None]


class Workers:
    """The threads of this process. `ready` holds models that are loaded already.

    Work is handed over under a ticket, is done at most once, and is collected by that ticket.
    `width` is how many batches of a local model to keep under way.
    """

    def __init__(self, say: Say, ready: Mapping[str, Model] = {}) -> None:
        self._say, self._models, self.width = say, dict(ready), 1
        self._posters: dict[str, Poster] = {}
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()

    def load(self, spec: Spec, material: Material, files: Files) -> tuple[ModelCard, Files]:
        """Load a local model, if these files are unchanged. Return its card and its own files."""
        if spec.name not in self._models:
            self._models[spec.name] = opened(spec, material, self._say, files)
        return self._models[spec.name].card, self._models[spec.name].new_files()

    def connect(self, name: str, endpoint: Endpoint) -> None:
        """Get ready to post to a service, which needs its key."""
        from trueplumb.engine.http import Poster

        self._posters[name] = Poster(endpoint)

    def submit(self, ticket: int, name: str, work: Work) -> None:
        """Answer a batch now, or post a body on a thread that cannot keep the process alive."""
        if isinstance(work, bytes):
            threading.Thread(target=self._post, args=(ticket, name, work), daemon=True).start()
        else:
            self._results.put((ticket, answered(self._models[name], work)))

    def collect(self, timeout: float) -> list[Result]:
        """Return what is done, waiting for at most so long if nothing is."""
        with suppress(queue.Empty):
            first = self._results.get(timeout=max(timeout, 0.0))
            return [first, *(self._results.get() for _ in range(self._results.qsize()))]
        return []

    def close(self) -> None:
        """End the connections."""
        for poster in self._posters.values():
            poster.close()

    def _post(self, ticket: int, name: str, body: bytes) -> None:
        self._results.put((ticket, self._posters[name].post(body)))


def opened(spec: Spec, material: Material, say: Say, files: Files, version: object = None) -> Model:
    """Load a model, which must have these files, and this version if one is given."""
    require_unchanged(spec.name, files)
    model = open_model(spec, material, say)
    if version not in (None, model.card.version):
        raise ModelUnavailableError(f"{spec.name} is {model.card.version}, not {version}.")
    return model


def answered(model: Model, requests: Sequence[Request]) -> Answered:
    """Have a model answer. If it raises an error, only the requests that cause it fail."""
    began = time.perf_counter()
    return Answered(_answers(model, requests), time.perf_counter() - began, model.new_files())


def _answers(model: Model, requests: Sequence[Request]) -> list[Answers]:
    try:
        return model.answer(requests)
    except TrueplumbError:
        raise
    except (Exception, SystemExit) as error:
        if half := len(requests) // 2:
            return _answers(model, requests[:half]) + _answers(model, requests[half:])
        return [all_failed(requests[0], "error", f"{type(error).__name__}: {error}")]
