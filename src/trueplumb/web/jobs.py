"""The workers that this server started: no two for one request, and not too many."""

import itertools
import json
import math
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, cast

from trueplumb.evidence.bundle import Bundle
from trueplumb.web.schemas import Work
from trueplumb.web.site import RefusalError, Site
from trueplumb.web.worker import Task

MOST_AT_ONCE, MOST_A_MINUTE = 3, 20
# The same request, so soon after its run finished, is a second click.
_ECHO_SECONDS, _LAST_WORDS_SECONDS, _REMEMBERED = 2.0, 10.0, 100
_DIED = (
    "The run's process ended without a word. Any answers so far are kept. The terminal that runs "
    "the server may say why."
)


@dataclass
class Job:
    """One worker, and what it has told. It is `settled` once it has a run, or has ended."""

    work: Work
    process: "subprocess.Popen[bytes]"
    number: int = field(default_factory=itertools.count().__next__)
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    run: str | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    status: int = 422
    whole: bool = False
    settled: threading.Event = field(default_factory=threading.Event)


class Jobs:
    """Starts workers, and listens to them."""

    def __init__(self, site: Site) -> None:
        self._site, self._lock, self._jobs = site, threading.Lock(), list[Job]()

    def start(self, work: Work) -> tuple[str, bool]:
        """Return the name of the work's run as soon as it has one, and whether that is new."""
        with self._lock:
            job = next((job for job in self._jobs if job.work == work and _is_fresh(job)), None)
            if is_new := job is None:
                self._require_room()
            job = job or self._spawn(work)
        job.settled.wait()
        if job.run is None:
            raise RefusalError(job.status, job.error or "The server is stopping.")
        return job.run, is_new

    def of(self, run: str) -> Job | None:
        """Return the last job that worked on a run."""
        return next((job for job in reversed(self._jobs) if job.run == run), None)

    def is_running(self, bundle: Bundle) -> bool:
        """Say whether any process is at work on a run. One of ours is until its last word."""
        job = self.of(bundle.name)
        return (job is not None and job.ended is None) or bundle.is_locked()

    def starting(self) -> list[dict[str, object]]:
        """Return each job that has no run yet, with its last note, such as one of a download."""
        waiting = (job for job in self._jobs if not job.settled.is_set())
        return [{"job": job.number, "note": next(reversed(job.notes), None)} for job in waiting]

    def give_up(self, number: int) -> None:
        """End a job that has no run yet, and so has nothing to lose."""
        for job in self._jobs:
            if job.number == number and not job.settled.is_set():
                job.error, job.status = "It was cancelled before it began.", 409
                job.process.kill()

    def close(self) -> None:
        """Cancel every job, and end those that do not stop in order."""
        deadline = time.monotonic() + _LAST_WORDS_SECONDS
        for job in self._jobs:
            with suppress(OSError):
                cast("IO[bytes]", job.process.stdin).close()
        for job in self._jobs:
            with suppress(subprocess.TimeoutExpired):
                job.process.wait(max(deadline - time.monotonic(), 0) if job.run else 0)
            job.process.kill()

    def _require_room(self) -> None:
        if sum(job.ended is None for job in self._jobs) >= MOST_AT_ONCE:
            raise RefusalError(
                429,
                f"This server works on {MOST_AT_ONCE} runs at a time. Wait for one to end, or "
                "cancel one under Runs.",
                wait=5,
            )
        left = [job.started + 60 - time.monotonic() for job in self._jobs[-MOST_A_MINUTE:]]
        if len(left) >= MOST_A_MINUTE and (wait := math.ceil(left[0])) > 0:
            raise RefusalError(
                429,
                f"This server starts {MOST_A_MINUTE} runs a minute. Try again in {wait} s.",
                wait,
            )

    def _spawn(self, work: Work) -> Job:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "trueplumb.web.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the server, which then stops its workers in order.
            start_new_session=True,
        )
        job, old = Job(work, process), len(self._jobs) - _REMEMBERED
        self._jobs = [own for at, own in enumerate(self._jobs) if at >= old or not own.ended] + [
            job
        ]
        threading.Thread(target=self._listen, args=[job], daemon=True).start()
        return job

    def _listen(self, job: Job) -> None:
        orders, news = (cast("IO[bytes]", pipe) for pipe in (job.process.stdin, job.process.stdout))
        with suppress(OSError), job.process:
            try:
                orders.write(
                    Task(site=self._site, work=job.work).model_dump_json().encode() + b"\n"
                )
                orders.flush()
                if not any(self._heard(job, json.loads(line)) for line in news) and not job.error:
                    job.error, job.status = _DIED, 500
            finally:
                job.ended = time.monotonic()
                job.settled.set()

    def _heard(self, job: Job, news: dict[str, object]) -> bool:
        """Take a line of news, and say whether it was the last."""
        if "note" in news:
            job.notes.append(self._site.without_uploads(str(news["note"])))
        if news.get("error"):
            job.error = self._site.without_uploads(str(news["error"]))
            job.status = cast("int", news.get("status", job.status))
        if news.get("run"):
            job.run = str(news["run"])
        job.whole = bool(news.get("whole"))
        if job.run and "done" not in news:
            job.settled.set()
        return "done" in news


def _is_fresh(job: Job) -> bool:
    return job.ended is None or (job.whole and time.monotonic() - job.ended < _ECHO_SECONDS)
