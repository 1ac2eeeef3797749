"""Time a function or a command."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

TRUEPLUMB = [sys.executable, "-m", "trueplumb"]
# A child's peak memory starts at its parent's size, so a small parent starts the command.
_LAUNCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, code)
"""


class Cost(NamedTuple):
    """What one run of a command took, and its exit code."""

    seconds: float
    processor_seconds: float
    peak_bytes: int
    code: int


def stopwatch() -> Callable[[], float]:
    """Return a function that gives the seconds since this call."""
    began = time.perf_counter()
    return lambda: time.perf_counter() - began


def timed(job: Callable) -> tuple[object, float]:
    """Return a job's result and its seconds."""
    elapsed = stopwatch()
    return job(), elapsed()


def median_seconds(job: Callable, repeats: int) -> float:
    """Return the median time of a job, after one run to warm it."""
    job()
    return statistics.median(timed(job)[1] for _ in range(repeats))


def cost(command: Sequence, *, check: bool = True, env=os.environ, **popen) -> Cost:
    """Run a command once, with its bytecode kept as when it is installed."""
    env = {name: value for name, value in env.items() if name != "PYTHONDONTWRITEBYTECODE"}
    words = [sys.executable, "-c", _LAUNCH, *map(str, command)]
    ended = subprocess.run(words, env=env, capture_output=True, check=True, **popen)
    seconds, processor_seconds, peak, code = ended.stdout.split()
    if check and int(code):
        said = ended.stderr.decode(errors="replace")[-2_000:]
        raise RuntimeError(f"{' '.join(words[3:])} ended with {int(code)}:\n{said}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(float(seconds), float(processor_seconds), int(peak) * unit, int(code))


def interleaved(commands: Sequence[Sequence], rounds: int, **popen) -> list[Cost]:
    """Run the commands in turns, so that a busy moment slows them all.

    Return each one's median times and its highest peak.
    """
    turns = [[cost(command, **popen) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(run.seconds for run in runs),
            statistics.median(run.processor_seconds for run in runs),
            max(run.peak_bytes for run in runs),
            0,
        )
        for runs in zip(*turns, strict=True)
    ]
