"""Time and memory to read a large log, beside a bare `json.loads` over its lines.

python -m benchmarks.judge.logs [MEGABYTES]
"""

import json
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from trueplumb.files.reader import read_records
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.options import Reading
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.reader import read_sources

SAMPLE = Path(__file__).parents[2] / "tests" / "traces" / "samples" / "litellm.jsonl.gz"
_RNG = random.Random(0)
_WORDS = "".join(_RNG.choices("etaoinshr  ", k=10**6))


def _text(length: int) -> str:
    start = _RNG.randrange(len(_WORDS) - length)
    return _WORDS[start : start + length]


def _chats() -> Iterator[list[dict[str, str]]]:
    """Yield chats of a system prompt and three exchanges."""
    system = {"role": "system", "content": _text(1_500)}
    while True:
        sizes = {"user": 200, "assistant": 800}
        yield [system, *({"role": r, "content": _text(n)} for r, n in [*sizes.items()] * 3)]


def message_lists() -> Iterator[dict[str, Any]]:
    """Yield records that hold nothing but what is kept."""
    return ({"id": at, "messages": own} for at, own in enumerate(_chats()))


def _runs() -> Iterator[list[dict[str, Any]]]:
    """Yield chats whose first two replies call a tool."""
    for chat in _chats():
        turns: list[dict[str, Any]] = [*chat]
        for at in (2, 4):
            function = {"name": "search", "arguments": json.dumps({"query": _text(60)})}
            use = {"id": (id_ := f"call_{at}"), "type": "function", "function": function}
            turns[at] = {"role": "assistant", "content": None, "tool_calls": [use]}
            turns[at + 1] = {"role": "tool", "tool_call_id": id_, "content": _text(900)}
        yield turns


def litellm(chats: Iterator[list[dict[str, Any]]] | None = None) -> Iterator[dict[str, Any]]:
    """Yield a record that LiteLLM wrote, once for each call of each chat."""
    real, ids = next(own[1] for own in read_records(SAMPLE) if isinstance(own, tuple)), count()
    (choice,) = real["response"]["choices"]
    for chat, messages in enumerate(chats or _chats()):
        for end in (2, 4, 6):
            reply = choice["message"] | {"tool_calls": None} | messages[end]
            response = real["response"] | {"choices": [choice | {"message": reply}]}
            about = {"id": f"{(at := next(ids))}", "trace_id": f"{chat}", "startTime": 1.78e9 + at}
            yield real | about | {"messages": messages[:end], "response": response}


def litellm_tools() -> Iterator[dict[str, Any]]:
    """Yield the same of an agent."""
    return litellm(_runs())


def bare(path: Path) -> int:
    """Parse each line, and keep nothing."""
    with path.open("rb") as lines:
        return sum(1 for _ in map(json.loads, lines))


def judge(path: Path) -> int:
    """Read the conversations as a run with --limit 500 does."""
    return len(read_sources([path], JudgeOptions(), 500)[0].conversations)


def judge_all(path: Path) -> int:
    """Read and keep every conversation."""
    return len(read_sources([path], JudgeOptions())[0].conversations)


def identity(path: Path) -> int:
    """Read every row."""
    return sum(1 for _ in open_archive(str(path), Reading()).rows)


def _timed(read: Callable[[Path], int], path: Path) -> tuple[int, float, float]:
    start = time.process_time()
    n = read(path)
    return n, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(megabytes: int = 1_000) -> None:
    """Print processor seconds and peak memory, each from a process of its own."""
    logs = [(litellm, judge, identity), (litellm_tools, judge, identity)]
    for records, *readers in (*logs, (message_lists, judge, judge_all)):
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "log.jsonl")).open("w") as file:
                left, lines = megabytes * 10**6, map(json.dumps, records())
                while left > 0:
                    left -= file.write(next(lines) + "\n")
            for read in (bare, *readers):
                with ProcessPoolExecutor(1) as pool:
                    n, seconds, peak = pool.submit(_timed, read, path).result()
                print(
                    f"{records.__name__}, {read.__name__}: {n:,} in {seconds:.1f} s, {peak:.0f} MiB"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
