"""The speed and memory of `identity fit` and `identity score`, beside punchmark.

    [PUNCHMARK=/path/to/python3.12] python -m benchmarks.identity.speed

PUNCHMARK names a Python that has punchmark 0.1.0.
"""

import itertools
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.identity import sets
from benchmarks.identity.error_rates import PEER, peer_fit
from benchmarks.tables import conclude, header, row
from benchmarks.timers import TRUEPLUMB, cost


def measured(command):
    """Return a command's seconds of processor time, its peak memory in MiB and its exit code."""
    run = cost(command, check=False)
    return run.processor_seconds, run.peak_bytes / 2**20, run.code


def speed():
    header("Processor seconds", ["trueplumb", "punchmark", "Ratio", "trueplumb's peak MiB"])
    ours, met = [*TRUEPLUMB, "identity"], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        out = ["--out", folder / "model", "--results", folder / "results"]
        code = sorted(sets.ARCHIVES.glob("spaghetti/*.window.json"))
        names = sorted({json.loads(path.read_bytes())["route"] for path in code})
        prose = sets.write_archives(folder, "alpaca", sets.routes_of("vendors"))
        for name, paths, routes in (
            ("12,000 rows of code", [path.with_suffix("").with_suffix("") for path in code], names),
            ("1,620 rows of prose", prose, sets.VENDORS),
        ):
            seconds, peak, failed = measured([*ours, "fit", *paths, *out])
            theirs, refused = np.nan, False
            if PEER:
                theirs, _, refused = measured(peer_fit(paths, routes, folder / "m.pmk-model.json"))
            shown = f"{theirs:.0f}{', and refused' * bool(refused)}"
            row(f"fit, {name}", [f"{seconds:.1f}", shown, f"{seconds / theirs:.2f}", f"{peak:.0f}"])
            met.append(not failed and not seconds > theirs / 5)
        texts = itertools.cycle(
            r["raw_outputs"][0] for r in sets.archives("alpaca")[sets.VENDORS[2]]
        )
        with (folder / "large.jsonl").open("w") as file:
            for at, text in zip(range(100_000), texts, strict=False):
                file.write(json.dumps({"id": at, "response": f"{text} {at}"}) + "\n")
        flags = ["--against", folder / "model", "--route", sets.VENDORS[2], *out[2:]]
        seconds, peak, failed = measured([*ours, "score", folder / "large.jsonl", *flags])
        size = (folder / "large.jsonl").stat().st_size / 1e6
        row(f"score, 100,000 responses ({size:.0f} MB)", [f"{seconds:.0f}", "", "", f"{peak:.0f}"])
    return [*met, not failed and peak <= 1024 and seconds <= 40]


def growth():
    """Ten real models, each with four ways of signing off, stand for forty."""
    header("Fit of 250 items", ["Processor seconds", "Peak MiB"])
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        paths, models = [], sets.archives("alpaca").items()
        for close, (name, rows) in itertools.product(("", "Bye.", "Cheers!", "Thanks."), models):
            texts = (f"{own['raw_outputs'][0]} {close}" for own in rows[:250])
            paths.append(Path(scratch, f"{name}-{len(close)}{close[:1]}.jsonl"))
            paths[-1].write_text("".join(json.dumps({"response": text}) + "\n" for text in texts))
        for count in (4, 40):
            out = "--out", Path(scratch, "model"), "--results", Path(scratch, "results")
            costs.append(measured([*TRUEPLUMB, "identity", "fit", *paths[:count], *out]))
            row(f"{count} routes", [f"{costs[-1][0]:.1f}", f"{costs[-1][1]:.0f}"])
    return [not costs[1][2] and costs[1][0] <= 10 * costs[0][0]]


if __name__ == "__main__":
    conclude(*speed(), *growth())
