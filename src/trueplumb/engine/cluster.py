"""Workers on a dask.distributed cluster.

Dask would run a dead worker's task again elsewhere, and so send a request that nothing was set
aside for. So each task is tied to one worker, and what that worker did not finish is reported lost.
"""

import logging
import math
import os
import queue
import signal
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

import dask
import distributed

from trueplumb import __version__
from trueplumb.engine.http import Posted, Poster
from trueplumb.engine.workers import Loaded, Result, Senders, answered, drained, loaded
from trueplumb.errors import ModelUnavailableError, StoppedError, TrueplumbError
from trueplumb.models.local.checkpoints import first_line
from trueplumb.models.local.sources import Files, require_unchanged
from trueplumb.models.protocol import Endpoint, Material, Model, Say, Spec
from trueplumb.models.providers import material_for, open_model
from trueplumb.phrases import listed
from trueplumb.questions import Request

_MOST_LOCAL_WORKERS = 4
_LOOK_SECONDS = 0.5
_PATIENCE_SECONDS = 30.0
# A task costs about 10 ms, so requests gather for this long before they go as one.
_GATHER_SECONDS = 0.01


def _is_news(record: logging.LogRecord) -> bool:
    """A wait for a dead worker leaves Dask's own signal unread, which asyncio would print."""
    return not (record.exc_info and type(record.exc_info[1]).__name__ == "AllExit")


class Cluster:
    """The cluster at an address or, for "local", a new one on 127.0.0.1."""

    def __init__(self, address: str, say: Say) -> None:
        self._address, self._say, self._topic = address, say, f"trueplumb-{uuid.uuid4().hex}"
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._workers: dict[str, str] = {}
        self._openers: dict[str, Callable[[], Any]] = {}
        self._opened: dict[tuple[str, str], Any] = {}
        self._tickets: dict[int, str] = {}
        self._tasks: list[tuple[Any, str, list[int], float]] = []
        self._longest: dict[str, float] = {}
        self._unsent: list[tuple[int, str, bytes]] = []
        self._looked = self._gathering = 0.0
        self._own, self._doubt = None, False
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("asyncio").addFilter(_is_news)
        try:
            self._own = _local_cluster() if address == "local" else None
            self._client: Any = distributed.Client(
                self._own or address, timeout=10, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise TrueplumbError(
                f"No Dask scheduler answers at {address} ({first_line(error)}). Give its address, "
                "as in tcp://10.0.0.5:8786, or use --cluster local."
            ) from None
        if self._own is not None:
            # Ctrl-C reaches the workers too, and they must finish what is open.
            self._client.run(_ignore_ctrl_c)
        self._client.subscribe_topic(self._topic, self._heard)

    def width(self) -> int:
        """Each worker has one batch at a time, so its death costs no more."""
        return max(len(self._workers), 1)

    def load(self, spec: Spec, material: Material, files: Files) -> Loaded:
        """Load a local model on every worker, if these files of its are unchanged there."""
        opener = partial(_load, spec, material_for(spec, material), files=files)
        found: list[Loaded] = self._on_every_worker(spec.name, opener, loaded)
        cards, own = [card for card, _ in found], found[0].files
        if differing := {n for _, other in found for n in own if other.get(n, own[n]) != own[n]}:
            raise ModelUnavailableError(
                f"{spec.name} differs between the workers: see {listed(sorted(differing))}. Give "
                "them the same files."
            )
        if len({card.version for card in cards}) > 1:
            versions = " and ".join(sorted({str(card.version) for card in cards}))
            raise ModelUnavailableError(
                f"{spec.name} differs between the workers: {versions}. Give them the same "
                "checkpoint, and name the --device."
            )
        # A worker that joins later must have the same model.
        self._openers[spec.name] = partial(opener, files={**files, **own}, version=cards[0].version)
        return found[0]

    def connect(self, name: str, endpoint: Endpoint) -> None:
        """Have every worker read the key from its own environment. No key travels."""
        # Dask can leave a task pending for ever. No post takes longer than to connect and to read.
        self._longest[name] = 2 * endpoint.timeout + _PATIENCE_SECONDS
        self._on_every_worker(name, partial(Poster, endpoint), bool)

    def answer(self, ticket: int, name: str, requests: Sequence[Request]) -> None:
        """Send a batch to the least busy worker."""
        self._wait_for_a_worker()
        self._submit(self._least_busy(), name, _answer, [(ticket, list(requests))])

    def post(self, ticket: int, name: str, body: bytes) -> None:
        """Add a body to the next batch."""
        self._gathering = self._gathering if self._unsent else time.monotonic()
        self._unsent.append((ticket, name, body))

    def collect(self, timeout: float) -> list[Result]:
        """Return what is done, and what was lost with a worker."""
        if self._unsent and time.monotonic() - self._gathering >= _GATHER_SECONDS:
            self._send()
        wait = min(timeout, _GATHER_SECONDS if self._unsent or self._tasks else timeout)
        found = drained(self._results, wait) + self._ended()
        # A reply is heard once as it comes, and again with its batch.
        return [result for result in found if self._tickets.pop(result[0], None) is not None]

    def close(self) -> None:
        """Let go of the models, and end a cluster that we started."""
        self._opened.clear()
        with suppress(OSError):
            self._client.close(timeout=5)
        if self._own is not None:
            with suppress(OSError):
                self._own.close(timeout=5)

    def _heard(self, event: tuple[float, Any]) -> None:
        ticket, *posted = event[1]
        self._results.put((ticket, Posted(*posted)))

    def _send(self) -> None:
        batches: dict[tuple[str, str], list[tuple[int, bytes]]] = {}
        self._wait_for_a_worker()
        for ticket, name, body in self._unsent:
            self._tickets[ticket] = worker = self._least_busy()
            batches.setdefault((worker, name), []).append((ticket, body))
        self._unsent = []
        for (worker, name), batch in batches.items():
            self._submit(worker, name, partial(_post, self._topic), batch)

    def _submit(self, worker: str, name: str, task: Any, batch: list[tuple[int, Any]]) -> None:
        tickets = [ticket for ticket, _ in batch]
        self._tickets |= dict.fromkeys(tickets, worker)
        future = self._run_on(worker, partial(task, batch), self._opened_on(worker, name))
        due = time.monotonic() + self._longest.get(name, math.inf)
        self._tasks.append((future, worker, tickets, due))

    def _opened_on(self, worker: str, name: str) -> Any:
        if (worker, name) not in self._opened:
            self._opened[worker, name] = self._run_on(worker, self._openers[name])
        return self._opened[worker, name]

    def _run_on(self, worker: str, task: Callable[..., Any], *held: Any) -> Any:
        key = f"trueplumb-{uuid.uuid4().hex}"
        return self._client.submit(
            partial(_only_on, worker, task), *held, key=key, workers=[self._workers[worker]]
        )

    def _on_every_worker(self, name: str, opener: Any, check: Callable[[Any], Any]) -> list[Any]:
        self._openers[name] = opener
        self._wait_for_a_worker()
        asked = {w: self._run_on(w, check, self._opened_on(w, name)) for w in self._workers}
        while any(w in self._workers and not future.done() for w, future in asked.items()):
            time.sleep(0.02)
            self._look()
        if not (found := list(filter(None, (self._result(f, w) for w, f in asked.items())))):
            raise StoppedError(f"Every worker died while loading {name}. Give them more memory.")
        return found

    def _ended(self) -> list[Result]:
        self._look()
        found: list[Result] = []
        for task in list(self._tasks):
            future, worker, tickets, due = task
            if future.done() or worker not in self._workers or time.monotonic() > due:
                self._tasks.remove(task)
                found += (self._result(future, worker) if future.done() else None) or []
                found += drained(self._results, 0) + [(ticket, None) for ticket in tickets]
        return found

    def _result(self, future: Any, worker: str) -> Any:
        """Return a task's result; None if it went with its worker."""
        while worker in self._workers:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                self._look()
            except TrueplumbError as error:
                raise type(error)(f"On the worker at {self._workers[worker]}: {error}") from None
            except (distributed.KilledWorker, CancelledError, _MovedError):
                self._doubt, self._looked = True, 0.0
                break
            except Exception as error:  # whatever the worker's own environment raises
                raise TrueplumbError(
                    f"The worker at {self._workers[worker]} failed: {first_line(error)}. Each "
                    f"needs trueplumb {__version__} and the same Dask and Python as this machine."
                ) from None
        return None

    def _look(self) -> None:
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return
        try:
            if self._client.status != "running":
                raise OSError(self._client.status)
            known = self._client.sync(
                self._client.scheduler.identity, n_workers=-1, callback_timeout=_PATIENCE_SECONDS
            )
        except OSError:
            raise StoppedError(f"The Dask scheduler at {self._address} is gone.") from None
        addresses = list(known["workers"])
        # A worker that restarts may keep its address, but not its id.
        if set(addresses) != set(self._workers.values()) or self._doubt:
            ids = (
                self._client.run(_worker_id, workers=addresses, on_error="ignore")
                if addresses
                else {}
            )
            now = {id_: address for address, id_ in ids.items()}
        else:
            now = self._workers
        self._doubt = False
        for worker in self._workers.keys() - now.keys():
            self._say(
                f"The worker at {self._workers[worker]} is gone. Its open requests go to another."
            )
        self._opened = {key: future for key, future in self._opened.items() if key[0] in now}
        self._workers, self._looked = now, time.monotonic()

    def _wait_for_a_worker(self) -> None:
        began = time.monotonic()
        self._look()
        while not self._workers:
            if time.monotonic() - began > _PATIENCE_SECONDS:
                raise StoppedError(
                    f"The cluster at {self._address} has had no worker for "
                    f"{_PATIENCE_SECONDS:g} s. Start one with `dask worker`."
                )
            time.sleep(0.1)
            self._look()

    def _least_busy(self) -> str:
        busy = Counter(self._tickets.values())
        return min(self._workers, key=busy.__getitem__)


class _MovedError(Exception):
    """A task woke on a worker other than its own."""


def _local_cluster() -> Any:
    cores = os.cpu_count() or 1
    count = min(max(cores, 2), _MOST_LOCAL_WORKERS)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), max(cores // count, 1))
    with dask.config.set({"distributed.nanny.pre-spawn-environ": threads}):
        return distributed.LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )


def _worker_id(dask_worker: Any) -> str:
    return str(dask_worker.id)


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _only_on(worker: str, task: Callable[..., Any], *held: Any) -> Any:
    if distributed.get_worker().id != worker:
        raise _MovedError
    return task(*held)


def _load(spec: Spec, material: Material, files: Files, version: str | None = None) -> Model:
    require_unchanged(spec.name, files)
    model = open_model(spec, material, lambda _: None)
    if version is not None and model.card.version != version:
        raise ModelUnavailableError(f"{spec.name} is {model.card.version}, not {version}.")
    return model


def _answer(batch: list[tuple[int, list[Request]]], model: Model) -> list[Result]:
    return [(ticket, answered(model, requests)) for ticket, requests in batch]


def _post(topic: str, batch: list[tuple[int, bytes]], poster: Poster) -> list[Result]:
    """Post a batch at once, and report each reply as it comes."""
    worker, senders = distributed.get_worker(), Senders()
    replies: queue.SimpleQueue[tuple[int, Posted]] = queue.SimpleQueue()
    # Waiting takes no processor, so the worker may start its next task.
    distributed.secede()
    for ticket, body in batch:
        senders.post(poster, body, partial(lambda t, posted: replies.put((t, posted)), ticket))
    found: list[Result] = []
    for _ in batch:
        ticket, posted = replies.get()
        worker.log_event(topic, [ticket, *posted])
        found.append((ticket, posted))
    senders.close()
    return found
