"""Ask a model that runs in a process of ours, a batch at a time."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

from trueplumb import __version__
from trueplumb.engine.cache import Cache, key_of
from trueplumb.engine.context import ERRORS_IN_A_ROW, Context, ModelDownError
from trueplumb.engine.reply import Reply
from trueplumb.engine.results import recorded_card
from trueplumb.engine.workers import Answered, Workers
from trueplumb.errors import ModelUnavailableError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import all_failed
from trueplumb.models.protocol import Files, Material, Spec
from trueplumb.models.providers import UNTIMED
from trueplumb.questions import Answer, Question, Request

_MOST_DEATHS = 3


class LocalModel:
    """A model loaded on the workers, which must be as the ledger last saw it.

    It has no raw reply, so its answers are cached under this version of trueplumb.
    """

    def __init__(self, spec: Spec, material: Material, ledger: Ledger, workers: Workers) -> None:
        self._spec, before = spec, recorded_card(ledger, spec.name)
        if before and before.origin.revision and spec.provider in ("hf", "finetuned", "laya"):
            pinned = spec.options | {"revision": before.origin.revision}
            spec = spec.model_copy(update={"options": pinned})
        self.card, self._unrecorded = workers.load(spec, material, self._recorded_files(ledger))
        if before and before.version != self.card.version:
            raise ModelUnavailableError(
                f"{spec.name} has changed since this run began: it was {before.version}, and is "
                f"now {self.card.version}. Put it back as it was, or start a new run."
            )
        # Where a checkpoint came from and went to is in its version already.
        options = {k: v for k, v in spec.options.items() if k not in ("revision", "device")}
        about = (__version__, spec.provider, spec.target, options, self.card.version)
        self._model = repr((*about, *sorted(filter(None, self._unrecorded.values())))).encode()
        self.model_key = key_of(b"model", self._model)

    def key(self, request: Request) -> bytes:
        """Return a request's key in the cache."""
        asked = [part for n, q in request.questions.items() for part in (n.encode(), _digest(q))]
        state = json.dumps(request.state).encode()
        return key_of(self._model, state, *asked, repeat=request.repeat)

    def cached(self, request: Request, cache: Cache, after: int = 0) -> Reply | None:
        """Return the answers that the cache holds."""
        kept = self._is_kept_by(cache) and cache.get(self.key(request), self.model_key, after)
        if not kept:
            return None
        raw, day, _ = kept
        answers = {name: Answer(**answer) for name, answer in json.loads(raw).items()}
        return Reply(request, answers, {"cached": day})

    def record_files(self, ledger: Ledger, files: Files) -> None:
        """Write down the files that it was seen to use, now or on loading."""
        if files := {**self._unrecorded, **files}:
            ledger.append("stage", [{"stage": "files", "of": self._spec.name, "files": files}])
            self._unrecorded = {}

    def ask(self, context: Context, requests: Sequence[Request]) -> None:
        """Keep each worker busy with one batch, until the requests end or the user cancels."""
        workers, watcher, size = context.workers, context.watcher, self.card.limits.batch
        waiting = deque((batch, 0) for batch in _batches(requests, size))
        open_: dict[int, tuple[Sequence[Request], int]] = {}
        errors, cause = 0, None
        while open_ or (waiting and not watcher.cancelled):
            if waiting and len(open_) < workers.width and not watcher.cancelled:
                batch, deaths = waiting.popleft()
                kept = [self.cached(r, context.cache, context.cache_after) for r in batch]
                context.record(filter(None, kept))
                if batch := [r for r, reply in zip(batch, kept, strict=True) if not reply]:
                    open_[ticket := next(context.tickets)] = batch, deaths
                    workers.submit(ticket, self._spec.name, batch)
                continue
            for ticket, result in (done for done in workers.collect(0.2) if done[0] in open_):
                batch, deaths = open_.pop(ticket)
                if result is None and deaths + 1 < _MOST_DEATHS:
                    waiting.appendleft((batch, deaths + 1))
                    continue
                for reply in self._record(context, batch, result):
                    more = not reply.request.may_fail
                    errors, cause = (errors + more, reply.errors[0]) if reply.errors else (0, None)
            if errors >= ERRORS_IN_A_ROW and waiting:
                raise ModelDownError(
                    f"{self._spec.name} failed {errors:,} requests in a row. The last: {cause}."
                )

    def _record(self, context: Context, batch: Sequence[Request], result: object) -> list[Reply]:
        if not isinstance(result, Answered):
            cause = f"{_MOST_DEATHS} workers died answering its batch"
            result = Answered([all_failed(request, "error", cause) for request in batch], 0, {})
        seconds = None if self._spec.provider in UNTIMED else round(result.seconds / len(batch), 7)
        replies = [Reply(*pair) for pair in zip(batch, result.answers, strict=True)]
        self.record_files(context.ledger, result.files)
        if self._is_kept_by(context.cache):
            whole = (reply for reply in replies if not reply.errors)
            context.cache.put((self.key(r.request), json.dumps(r.stated()), None) for r in whole)
        context.record(r if r.errors else r._replace(facts={"seconds": seconds}) for r in replies)
        return replies

    def _is_kept_by(self, cache: Cache) -> bool:
        return cache.on and self.card.version is not None

    def _recorded_files(self, ledger: Ledger) -> Files:
        """Return each file's digest as it was first seen; None if the model itself changes it."""
        files: dict[str, str | None] = {}
        for entry in ledger.entries("stage"):
            if entry.get("of") == self._spec.name:
                for file, digest in entry.get("files", {}).items():
                    files[file] = digest and files.get(file, digest)
        return files


def _batches(requests: Sequence[Request], size: int) -> Iterator[Sequence[Request]]:
    for at in range(0, len(requests), size):
        kinds = defaultdict(list)
        for request in requests[at : at + size]:
            kinds[request.batch].append(request)
        yield from kinds.values()


@lru_cache(maxsize=1_024)
def _digest(question: Question) -> bytes:
    return key_of(question.model_dump_json().encode())
