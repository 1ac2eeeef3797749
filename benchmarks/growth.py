"""Run each instrument at its usual size and at ten times that, under a cap on memory.

python -m benchmarks.growth

Ten times the work may take at most twelve times the processor time, and ten times the memory.
"""

import gzip
import json
import random
import resource
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.tables import conclude, header, row
from benchmarks.timers import TRUEPLUMB, cost
from trueplumb.identity import demo
from trueplumb.judge.files import packs

CAP = 2 * 2**30


def saved(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def predictions(n, luck):
    stated = (luck.betavariate(5, 1) for _ in range(n))
    rows = (
        {"confidence": p, "correct": luck.random() < p**1.3, "by": luck.choice("abcde")}
        for p in stated
    )
    return f"calibration {saved('rows.jsonl', rows)} --max-error 0.05 --by by"


def texts(n, luck):
    rows = ({"text": f"Ticket {at}", "label": luck.choice("abcde")} for at in range(n))
    return f"calibration {saved('texts.jsonl', rows)} --model mock"


def stress(n, _):
    return f"stress support_tickets --model mock --limit {n}"


def responses(n, luck):
    """Save new responses of the demo's routes, each joined from two halves of its real ones."""
    written = {}
    for line in gzip.decompress((demo.FOLDER / "responses.jsonl.gz").read_bytes()).splitlines():
        record = json.loads(line)
        written.setdefault(record["route"], []).append(record["response"])
    pairs = ((route, luck.sample(own, 2)) for route, own in written.items() for _ in range(n // 3))
    rows = (
        {"route": route, "item": at % (n // 3), "response": a[: len(a) // 2] + b[len(b) // 2 :]}
        for at, (route, (a, b)) in enumerate(pairs)
    )
    return saved("responses.jsonl", rows)


def fit(n, luck):
    return f"identity fit {responses(n, luck)} --out routes.model"


def score(n, luck):
    Path("smol.model").write_bytes(demo.MODEL.read_bytes())
    return f"identity score {responses(n, luck)} --against smol.model"


def judge(n, luck):
    lines = (packs()["customer-support"] / "examples.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(luck.choice(lines)) | {"id": f"c{at}"} for at in range(n)]
    for own in rows:
        own["messages"][0]["content"] += f" ({own['id']})"
    return f"judge run {saved('chats.jsonl', rows)} --checks customer-support --model mock"


def converse(n, _):
    Path("chat.py").write_text("def reply(state, asked):\n    return dict.fromkeys(asked, 'Yes.')")
    plays = [{"id": f"s{at}", "turns": [f"Order {at}?", "Why?", "Thanks."]} for at in range(n)]
    Path("plays.json").write_text(json.dumps(plays))
    return "judge converse plays.json --model python:chat.py:reply"


def refactor(n, _):
    for name, changed in (("old.py", 0), ("new.py", n // 80)):
        bodies = (f"{at} + n" if at < changed else f"n + {at}" for at in range(n))
        code = (f"def f{at}(n: int):\n    return {body}\n" for at, body in enumerate(bodies))
        Path(name).write_text("".join(code))
    # Under bubblewrap, the sandbox's own time would not be counted.
    return f"refactor old.py new.py --seconds {n / 80} --sandbox none"


JOBS = (
    ("calibration", 20_000, "predictions", predictions),
    ("calibration", 1_000, "texts, asked of the mock", texts),
    ("stress", 200, "items, every suite", stress),
    ("identity fit", 750, "responses", fit),
    ("identity score", 1_500, "responses", score),
    ("judge converse", 200, "scenarios", converse),
    ("judge run", 200, "conversations", judge),
    ("refactor", 80, "functions, one in 80 changed", refactor),
)


def capped(job, n):
    """Return a command's processor seconds and peak MiB."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run = cost(
            [*TRUEPLUMB, *job(n, random.Random(0)).split()],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        )
    return run.processor_seconds, run.peak_bytes / 2**20


if __name__ == "__main__":
    met = []
    header("Processor seconds, and peak MiB", ["That size", "Ten times it", "Times as long"])
    for command, size, unit, job in JOBS:
        usual, large = capped(job, size), capped(job, 10 * size)
        cells = [f"{seconds:.1f} s, {memory:,.0f} MiB" for seconds, memory in (usual, large)]
        row(f"`{command}`, {size:,} {unit}", [*cells, f"{large[0] / usual[0]:.1f}"])
        met.append(large[0] <= 12 * usual[0] and large[1] <= 10 * usual[1])
    conclude(*met)
