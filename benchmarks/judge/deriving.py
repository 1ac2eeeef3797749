"""Processor time to derive 2,000 model-judged conversations from their saved answers.

python -m benchmarks.judge.deriving [CONVERSATIONS]
"""

import random
import sys
import time
from typing import Any

from trueplumb.engine.watcher import Quiet
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.options import JudgeOptions

_RNG = random.Random(0)


def _chat(at: int) -> dict[str, Any]:
    texts = ("".join(_RNG.choices("etaoinshr  ", k=n)) + "." for n in (120, 400) * 4)
    roles = ("user", "assistant") * 4
    return {"id": at, "messages": [{"role": r, "content": next(texts)} for r in roles]}


def _judge(_: str, questions: dict[str, Any]) -> dict[str, float]:
    """Mostly say no, sometimes yes, and now and then neither."""
    return {name: _RNG.betavariate(0.1, 0.6) for name in questions}


def main(n: int = 2_000) -> None:
    chats = [_chat(at) for at in range(n)]
    options = JudgeOptions(sources=[chats], pack="customer-support", model=_judge, no_save=True)
    source = INSTRUMENT.run(options, Quiet()).source
    assert source is not None
    start = time.process_time()
    INSTRUMENT.derive(*source)
    print(f"{n:,} conversations of four replies: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
