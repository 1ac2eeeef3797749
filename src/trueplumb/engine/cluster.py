"""Workers on a dask.distributed cluster.

Dask would run a dead worker's task again elsewhere, and so send a request that nothing was set
aside for. So each task is tied to one worker, and what that worker did not finish is reported lost.
"""

import logging
import math
import os
import signal
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import dask
import distributed

from trueplumb import __version__
from trueplumb.engine.http import Poster
from trueplumb.engine.workers import Posted, Result, Work, Workers, answered, opened
from trueplumb.errors import ModelUnavailableError, StoppedError, TrueplumbError
from trueplumb.models.local.checkpoints import first_line
from trueplumb.models.protocol import Endpoint, Files, Material, Model, ModelCard, Say, Spec
from trueplumb.models.providers import material_for
from trueplumb.phrases import listed
from trueplumb.spelling import named, reader, spelled_for

_MOST_LOCAL_WORKERS = 4
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_LOOK_SECONDS = 0.5
_PATIENCE_SECONDS = 30.0
# A task costs about 10 ms, so requests gather for this long before they go as one.
_GATHER_SECONDS = 0.01


class Cluster(Workers):
    """The cluster at an address or, for "local", a new one on 127.0.0.1."""

    def __init__(self, address: str, say: Say) -> None:
        super().__init__(say)
        self._address, self._topic = address, f"trueplumb-{uuid.uuid4().hex}"
        self._workers: dict[str, str] = {}
        self._openers: dict[str, Callable[[], Any]] = {}
        self._opened: dict[tuple[str, str], Any] = {}
        self._tickets: dict[int, str] = {}
        self._tasks: dict[Any, tuple[str, list[int], float]] = {}
        self._longest: dict[str, float] = {}
        self._unsent: list[tuple[int, str, Work]] = []
        self._looked, self._send_at, self._doubt = 0.0, math.inf, False
        # Dask hands these to its workers by setting them in this process.
        passed = (*dask.config.get(_ENVIRONMENT), *_THREADS, "PYTHONHASHSEED")
        self._environment = {name: os.environ.get(name) for name in passed}
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("asyncio").addFilter(_is_news)
        try:
            where = _local_cluster() if address == "local" else address
            self._client: Any = distributed.Client(where, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TrueplumbError(
                f"No Dask scheduler answers at {address} ({first_line(error)}). Give its address, "
                f"as in tcp://10.0.0.5:8786, or use {named('cluster', 'local')}."
            ) from None
        if address == "local":
            # Ctrl-C reaches the workers too, and they must finish what is open.
            self._client.run(lambda: bool(signal.signal(signal.SIGINT, signal.SIG_IGN)))
        self._client.subscribe_topic(self._topic, self._heard)

    def load(self, spec: Spec, material: Material, files: Files) -> tuple[ModelCard, Files]:
        """Load a local model on every worker, if these files of its are unchanged there."""
        opener = partial(opened, spec, material_for(spec, material), lambda _: None, files=files)
        loaded = self._on_every_worker(spec.name, opener, lambda m: (m.card, m.new_files()))
        card, own = loaded[0]
        if differing := {n for _, other in loaded for n in own if other.get(n, own[n]) != own[n]}:
            raise ModelUnavailableError(
                f"{spec.name} differs between the workers: see {listed(sorted(differing))}. Give "
                "them the same files."
            )
        if len(versions := {str(other.version) for other, _ in loaded}) > 1:
            raise ModelUnavailableError(
                f"{spec.name} differs between the workers: {' and '.join(sorted(versions))}. Give "
                f"them the same checkpoint, and name the {named('device')}."
            )
        # A worker that joins later must have the same model.
        self._openers[spec.name] = partial(opener, files={**files, **own}, version=card.version)
        return card, own

    def connect(self, name: str, endpoint: Endpoint) -> None:
        """Have every worker read the key from its own environment. No key travels."""
        # Dask can leave a task pending for ever. No post takes longer than to connect and to read.
        self._longest[name] = 2 * endpoint.timeout + _PATIENCE_SECONDS
        self._on_every_worker(name, partial(Poster, endpoint), bool)

    def submit(self, ticket: int, name: str, work: Work) -> None:
        """Add work to what is sent next, each to the least busy worker."""
        wait = _GATHER_SECONDS if isinstance(work, bytes) else 0.0
        self._send_at = min(self._send_at, time.monotonic() + wait)
        self._unsent.append((ticket, name, work))

    def collect(self, timeout: float) -> list[Result]:
        """Return what is done, and what was lost with a worker."""
        if time.monotonic() >= self._send_at:
            self._send()
        busy = self._unsent or self._tasks
        results = super().collect(min(timeout, _GATHER_SECONDS) if busy else timeout)
        self._look()
        for future, (worker, tickets, due) in list(self._tasks.items()):
            if future.done() or worker not in self._workers or time.monotonic() > due:
                del self._tasks[future]
                results += (self._result(future, worker) if future.done() else None) or []
                results += super().collect(0) + [(ticket, None) for ticket in tickets]
        # A reply is heard once as it comes, and again with its batch.
        return [result for result in results if self._tickets.pop(result[0], None) is not None]

    def close(self) -> None:
        """Let go of the models, and end a cluster that we started."""
        self._opened.clear()
        for held in filter(None, [self._client, self._client.cluster]):
            with suppress(OSError):
                held.close(timeout=5)
        for name, value in self._environment.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def _heard(self, event: tuple[float, Any]) -> None:
        ticket, *posted = event[1]
        self._results.put((ticket, Posted(*posted)))

    def _send(self) -> None:
        shares: dict[tuple[str, str], dict[int, Work]] = defaultdict(dict)
        self._wait_for_a_worker()
        for ticket, name, work in self._unsent:
            busy = Counter(self._tickets.values())
            self._tickets[ticket] = worker = min(self._workers, key=busy.__getitem__)
            shares[worker, name][ticket] = work
        self._unsent, self._send_at = [], math.inf
        for (worker, name), share in shares.items():
            future = self._run_with(name, worker, partial(_do, self._topic, share))
            due = time.monotonic() + self._longest.get(name, math.inf)
            self._tasks[future] = worker, list(share), due

    def _run_with(self, name: str, worker: str, task: Callable[[Any], Any]) -> Any:
        """Run a task on a worker's own copy of a model, which is opened when it is first wanted."""
        place = [self._workers[worker]]

        def submit(task: Callable[..., Any], *held: Any) -> Any:
            tied = partial(_only_on, worker, reader(), task)
            return self._client.submit(tied, *held, key=f"trueplumb-{uuid.uuid4()}", workers=place)

        if (worker, name) not in self._opened:
            self._opened[worker, name] = submit(self._openers[name])
        return submit(task, self._opened[worker, name])

    def _on_every_worker(self, name: str, opener: Any, check: Callable[[Any], Any]) -> list[Any]:
        self._openers[name] = opener
        self._wait_for_a_worker()
        asked = {worker: self._run_with(name, worker, check) for worker in self._workers}
        if not (results := list(filter(None, map(self._result, asked.values(), asked)))):
            raise StoppedError(f"Every worker died while loading {name}. Give them more memory.")
        return results

    def _result(self, future: Any, worker: str) -> Any:
        """Wait for a task's result; None if it went with its worker."""
        while worker in self._workers:
            try:
                return future.result(timeout=_LOOK_SECONDS)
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
        """Learn which workers there are, each by its id."""
        client, workers = self._client, self._workers
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return
        try:
            if client.status != "running":
                raise OSError(client.status)
            ask = client.scheduler.identity
            alive = [*client.sync(ask, n_workers=-1, callback_timeout=_PATIENCE_SECONDS)["workers"]]
        except OSError:
            raise StoppedError(f"The Dask scheduler at {self._address} is gone.") from None
        # A worker that restarts may keep its address, but not its id.
        if set(alive) != set(workers.values()) or self._doubt:
            ids = client.run(lambda dask_worker: dask_worker.id, workers=alive, on_error="ignore")
            self._workers = {id_: address for address, id_ in ids.items()}
        for worker in workers.keys() - self._workers.keys():
            self._say(f"The worker at {workers[worker]} is gone. Its open requests go to another.")
        self._opened = {key: held for key, held in self._opened.items() if key[0] in self._workers}
        # With one batch each, a worker's death costs no more.
        self.width, self._doubt, self._looked = max(len(self._workers), 1), False, time.monotonic()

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


class _MovedError(Exception):
    """A task woke on a worker other than its own."""


def _is_news(record: logging.LogRecord) -> bool:
    """A wait for a dead worker leaves Dask's own signal unread, which asyncio would print."""
    return not (record.exc_info and type(record.exc_info[1]).__name__ == "AllExit")


def _local_cluster() -> Any:
    cores = os.cpu_count() or 1
    count = min(max(cores, 2), _MOST_LOCAL_WORKERS)
    threads = {name: os.environ.get(name) or max(cores // count, 1) for name in _THREADS}
    # Dask sets more there, such as when freed memory is given back, and so may the user.
    with dask.config.set({_ENVIRONMENT: dask.config.get(_ENVIRONMENT) | threads}):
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


def _only_on(worker: str, spelling: Any, task: Callable[..., Any], *held: Any) -> Any:
    if distributed.get_worker().id != worker:
        raise _MovedError
    with spelled_for(*spelling):
        return task(*held)


def _do(topic: str, share: dict[int, Any], held: Poster | Model) -> list[Result]:
    """Answer batches in turn, or post bodies all at once and report each reply as it comes."""
    if not isinstance(held, Poster):
        return [(ticket, answered(held, batch)) for ticket, batch in share.items()]
    worker = distributed.get_worker()

    def post(ticket: int) -> Result:
        worker.log_event(topic, [ticket, *(posted := held.post(share[ticket]))])
        return ticket, posted

    # Waiting takes no processor, so the worker may start its next task.
    distributed.secede()
    with ThreadPoolExecutor(len(share)) as threads:
        return list(threads.map(post, share))
