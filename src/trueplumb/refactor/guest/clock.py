"""Put the clock forward, so that code which reads it shows up as flaky."""

import ctypes
import datetime
import gc
import time
from typing import Any


def put_forward(seconds: float) -> None:
    """Move what `time` and `datetime` take to be now."""
    real = time.time

    def now() -> float:
        return real() + seconds

    def of_now(function: Any) -> Any:
        return lambda moment=None: function(now() if moment is None else moment)

    local, written = of_now(time.localtime), time.strftime
    vars(time).update(
        time=now,
        time_ns=lambda: int(now() * 1e9),
        localtime=local,
        gmtime=of_now(time.gmtime),
        ctime=of_now(time.ctime),
        strftime=lambda form, moment=None: written(form, moment or local()),
    )
    # A subclass would change every result's type, so these go into the classes themselves.
    stand_ins: dict[tuple[type, str], Any] = {
        (datetime.date, "today"): lambda kind: kind.fromtimestamp(now()),
        (datetime.datetime, "now"): lambda kind, tz=None: kind.fromtimestamp(now(), tz),
        (datetime.datetime, "utcnow"): lambda kind: kind.utcfromtimestamp(now()),
    }
    for (owner, name), stand_in in stand_ins.items():
        gc.get_referents(vars(owner))[0][name] = classmethod(stand_in)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
