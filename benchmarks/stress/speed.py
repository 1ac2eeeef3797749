"""The speed of scoring a file of answers, beside sys1bench.

python -m benchmarks.stress.speed [--trials 1]

It needs sys1bench: name its command in SYS1BENCH.
"""

import argparse
import json
import os
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.tables import conclude, print_table
from benchmarks.timers import TRUEPLUMB, cost, interleaved


def speed(trials):
    peer = os.environ.get("SYS1BENCH", "sys1bench")
    table, met = [], True
    with tempfile.TemporaryDirectory() as folder:
        cost([*TRUEPLUMB, "generate", "support_tickets", "items.jsonl", "--rows=20000"], cwd=folder)
        lines = Path(folder, "items.jsonl").read_text().splitlines()
        for title, count, names in (("one question", 20_000, 1), ("three questions", 6_667, 3)):
            items = [json.loads(line) for line in lines[:count]]
            for item in items:
                item["questions"] = dict(list(item["questions"].items())[:names])
            Path(folder, "own.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
            file = f"{names}.jsonl"
            cost([peer, "run", "own.jsonl", file, "--adapter", "mock"], cwd=folder)
            with Path(folder, file).open() as written:
                Path(folder, "few.jsonl").write_text("".join(islice(written, 3)))
            stress, bare = [*TRUEPLUMB, "stress"], ["--json", "--no-save"]
            commands = {
                "sys1bench score": [peer, "score", file],
                "trueplumb stress --json --no-save": [*stress, file, *bare],
                "trueplumb stress, with its reports": [*stress, file],
                "trueplumb stress, on a file of three lines": [*stress, "few.jsonl", *bare],
            }
            costs = interleaved(list(commands.values()), trials, cwd=folder)
            theirs, ours = costs[:2]
            for name, run in zip(commands, costs, strict=True):
                seconds, peak = run.processor_seconds, run.peak_bytes / 1e6
                share = seconds / theirs.processor_seconds
                table.append([f"{title}: {name}", f"{seconds:.1f}", f"{share:.2f}", f"{peak:,.0f}"])
            met &= ours.peak_bytes < 500e6
            met &= ours.processor_seconds <= theirs.processor_seconds / 10
    print_table(["20,000 rows", "Processor seconds", "Share of the peer's", "MB"], table)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3)
    conclude(speed(parser.parse_args().trials))
