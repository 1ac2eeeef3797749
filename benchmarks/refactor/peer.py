"""Run Hypothesis's own equivalence test on a pair, and print what came of it.

PYTHON benchmarks/refactor/peer.py FUNCTION SECONDS, in a folder with before.py and after.py
"""

import contextlib
import importlib
import io
import os
import signal
import sys
from pathlib import Path

from hypothesis import HealthCheck, Phase, errors, settings
from hypothesis.extra import ghostwriter


def end(outcome: str) -> None:
    print(outcome, file=sys.__stdout__, flush=True)
    os._exit(0)


sys.path.insert(0, str(Path.cwd()))
name, seconds = sys.argv[1:]
versions = [getattr(importlib.import_module(own), name) for own in ("before", "after")]
settings.register_profile(
    "long",
    max_examples=10**9,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("long")
signal.signal(signal.SIGPROF, lambda *_: end("same"))
signal.setitimer(signal.ITIMER_PROF, float(seconds))
# Outside the `try`, since a test that cannot be written shows no difference.
exec(ghostwriter.equivalent(*versions, allow_same_errors=True), names := {})
test = next(test for own, test in names.items() if own.startswith("test_"))
try:
    with contextlib.redirect_stdout(io.StringIO()):
        test()
except errors.HypothesisException:
    end("not run")
except BaseException:
    end("differs")
end("same")
