"""Ask a model that runs in a process of ours, a batch at a time."""

import json
from collections import deque
from collections.abc import Sequence
from functools import lru_cache

from trueplumb import __version__
from trueplumb.engine.cache import Cache, key_of, repeat_part
from trueplumb.engine.lanes import ERRORS_IN_A_ROW, Done, ModelDownError, Shared
from trueplumb.engine.watcher import Advance
from trueplumb.engine.workers import Answered, Loaded
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import failed
from trueplumb.models.local.sources import Files
from trueplumb.models.protocol import Spec
from trueplumb.models.providers import UNTIMED
from trueplumb.questions import Answer, Question, Request

_MOST_DEATHS = 3


class LocalModel:
    """A local model has no raw reply, so its answers are cached under this version of trueplumb."""

    def __init__(self, spec: Spec, loaded: Loaded) -> None:
        self.spec, self.card = spec, loaded.card
        # Where a checkpoint came from and went to is in its version already.
        options = {k: v for k, v in spec.options.items() if k not in ("revision", "device")}
        about = (__version__, spec.provider, spec.target, options, self.card.version)
        files = sorted(filter(None, loaded.files.values()))
        self._model = repr((*about, *files)).encode()
        self.model_key = key_of(b"model", self._model)

    def key(self, request: Request) -> bytes:
        """Return a request's key in the cache."""
        asked = [part for n, q in request.questions.items() for part in (n.encode(), _digest(q))]
        return key_of(
            self._model, json.dumps(request.state).encode(), *asked, *repeat_part(request)
        )

    def cached(self, request: Request, cache: Cache) -> tuple[dict[str, Answer], str] | None:
        """Return the answers that the cache holds, with their day."""
        if not cache.on or self.card.version is None:
            return None
        if (kept := cache.get(self.key(request), self.model_key)) is None:
            return None
        return {name: Answer(**a) for name, a in json.loads(kept.raw).items()}, kept.day


def record_files(ledger: Ledger, name: str, files: Files) -> None:
    """Write down the files that a model was seen to use."""
    if files:
        ledger.append("stage", [{"stage": "files", "of": name, "files": files}])


def recorded_files(ledger: Ledger, name: str) -> Files:
    """Return each file's digest as it was first seen, or None if the model itself changes it."""
    found: dict[str, str | None] = {}
    for entry in ledger.entries("stage"):
        if entry.get("of") == name:
            for file, digest in entry.get("files", {}).items():
                found[file] = digest and found.get(file, digest)
    return found


class BatchLane:
    """Keeps each worker busy with one batch."""

    def __init__(self, model: LocalModel, shared: Shared, advance: Advance) -> None:
        self._model, self._spec, self._card = model, model.spec, model.card
        self._shared, self._advance = shared, advance
        self._caches = shared.cache.on and model.card.version is not None
        self._errors = 0
        self._cause: str | None = None

    def run(self, requests: Sequence[Request]) -> None:
        """Answer and record the requests, until they end or the user cancels."""
        shared, size = self._shared, self._card.limits.batch
        waiting = deque((requests[at : at + size], 0) for at in range(0, len(requests), size))
        open_: dict[int, tuple[Sequence[Request], int]] = {}
        while open_ or (waiting and not shared.watcher.cancelled):
            if waiting and len(open_) < shared.workers.width() and not shared.watcher.cancelled:
                batch, deaths = waiting.popleft()
                if batch := self._uncached(batch):
                    open_[ticket := next(shared.tickets)] = batch, deaths
                    shared.workers.answer(ticket, self._spec.name, batch)
                continue
            for ticket, result in shared.workers.collect(0.2):
                if ticket not in open_:
                    continue
                batch, deaths = open_.pop(ticket)
                if isinstance(result, Answered):
                    self._record(batch, result)
                elif deaths + 1 < _MOST_DEATHS:
                    waiting.appendleft((batch, deaths + 1))
                else:
                    lost = failed("error", f"{_MOST_DEATHS} workers died answering its batch")
                    self._record(
                        batch, Answered([dict.fromkeys(r.questions, lost) for r in batch], 0, {})
                    )
            if self._errors >= ERRORS_IN_A_ROW and waiting:
                raise ModelDownError(
                    f"{self._spec.name} failed {self._errors:,} requests in a row. "
                    f"The last: {self._cause}."
                )

    def _uncached(self, batch: Sequence[Request]) -> Sequence[Request]:
        if not self._caches:
            return batch
        kept = [self._model.cached(request, self._shared.cache) for request in batch]
        done: list[Done] = [
            (request, found[0], {"cached": found[1]})
            for request, found in zip(batch, kept, strict=True)
            if found
        ]
        self._shared.record(done, self._advance)
        return [request for request, found in zip(batch, kept, strict=True) if not found]

    def _record(self, batch: Sequence[Request], result: Answered) -> None:
        seconds = None if self._spec.provider in UNTIMED else round(result.seconds / len(batch), 7)
        done: list[Done] = []
        keep = []
        for request, answers in zip(batch, result.answers, strict=True):
            errors = [answer.cause for answer in answers.values() if answer.failure == "error"]
            self._errors, self._cause = (self._errors + 1, errors[0]) if errors else (0, None)
            done.append((request, answers, {"seconds": None if errors else seconds}))
            if self._caches and not errors:
                raw = json.dumps(
                    {n: a.model_dump(exclude_defaults=True) for n, a in answers.items()}
                )
                keep.append((self._model.key(request), raw, None))
        record_files(self._shared.ledger, self._spec.name, result.files)
        self._shared.cache.put(keep)
        self._shared.record(done, self._advance)


@lru_cache(maxsize=1_024)
def _digest(question: Question) -> bytes:
    return key_of(question.model_dump_json().encode())
