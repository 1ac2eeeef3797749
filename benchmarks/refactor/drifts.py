"""Find the drifts in pairs of programs, beside CrossHair and Hypothesis, and time a warm run.

Run `python -m benchmarks.refactor.drifts`. `--peers PYTHON` names an interpreter that has
crosshair-tool, hypothesis[ghostwriter] and pytest, and `--pairs FOLDER` other pairs.
"""

import argparse
import json
import shutil
import subprocess
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.tables import DATA, conclude, header, row
from benchmarks.timers import median_seconds, timed
from trueplumb import refactor
from trueplumb.refactor.sandbox.lab import Harness, Lab, Version
from trueplumb.refactor.sandbox.local import LocalSandbox
from trueplumb.refactor.source.program import Program

SECONDS = 8
SPECIMEN = Path(refactor.__file__).parent / "demo/before/specimens.py"


def ours(seed: int, folder: Path, function: str) -> str:
    files = folder / "before.py", folder / "after.py"
    report = refactor.measure(*files, function=function, seconds=SECONDS, seed=seed)
    return report["refactor"].verdict


def said(command: list[str], folder: Path) -> str:
    """Run a peer on a copy of the pair, since it may leave files behind."""
    with TemporaryDirectory() as scratch, suppress(subprocess.TimeoutExpired):
        copy = shutil.copytree(folder, Path(scratch, "pair"))
        return subprocess.run(
            command, cwd=copy, capture_output=True, text=True, timeout=5 * SECONDS, check=False
        ).stdout
    return ""


def crosshair(python: str, folder: Path, function: str) -> str:
    flags = [f"--per_condition_timeout={SECONDS}", "--exception_equivalence=SAME_TYPE"]
    names = [f"{module}.{function}" for module in ("before", "after")]
    out = said([python, "-B", "-m", "crosshair", "diffbehavior", *flags, *names], folder)
    return "FAILS" if "Given:" in out else "same" if "No differences" in out else "not run"


def hypothesis(python: str, folder: Path, function: str) -> str:
    script = str(Path(__file__).with_name("peer.py"))
    out = said([python, "-B", script, function, str(SECONDS)], folder).strip()
    return "FAILS" if out == "differs" else out or "not run"


def pairs(root: Path, seeds: int, peers: str | None) -> bool:
    cases = {
        path.parent: json.loads(path.read_bytes()) for path in sorted(root.glob("*/case.json"))
    }
    drifting = sum(case["drifts"] for case in cases.values())
    sound, met = len(cases) - drifting, True
    tools = {f"trueplumb, seed {seed}": partial(ours, seed) for seed in range(seeds)}
    if peers:
        needed = "import crosshair, hypothesis.extra.ghostwriter, pytest"
        subprocess.run([peers, "-c", needed], check=True)
        tools |= {"CrossHair": partial(crosshair, peers), "Hypothesis": partial(hypothesis, peers)}
    columns = [f"Found, of {drifting}", f"False alarms, of {sound}", "HOLDS, if sound"]
    header(f"{SECONDS} s a pair", [*columns, "HOLDS, if not", "Not run", "Seconds: median, most"])
    for name, tool in tools.items():
        counts, seconds = Counter(), []
        for folder, case in cases.items():
            verdict, took = timed(partial(tool, folder, case["function"]))
            counts[case["drifts"], verdict] += 1
            seconds.append(took)
        found, alarms, held, fooled = (
            counts[key] for key in ((1, "FAILS"), (0, "FAILS"), (0, "HOLDS"), (1, "HOLDS"))
        )
        own = name.startswith("trueplumb")
        cells = [found, alarms, *((held, fooled) if own else ("", ""))]
        cells += [counts[0, "not run"] + counts[1, "not run"]]
        row(name, [*map(str, cells), f"{median(seconds):.1f}, {max(seconds):.1f}"])
        met &= not own or (found >= drifting * 15 / 16 and not alarms and held >= sound * 7 / 8)
    return met


def warm_and_cold() -> bool:
    """Time one probe, from the request to its result, in a fork and in a new sandbox."""
    steps = ["see(m.shelf_ranges, [1, 2, 4])"]
    with closing(Lab(LocalSandbox(None), {}, lambda: None)) as lab:
        program = Program({SPECIMEN.name: SPECIMEN.read_bytes()}, ["."])
        version = Version(program, "original", [SPECIMEN.stem])
        lab.add(version.folder, program.files)
        harness = Harness(lab, version, SPECIMEN.stem)

        def from_cold() -> list:
            lab.close()
            return harness.run([version], [steps])

        probes = lambda: harness.run([version], [steps]), from_cold
        assert all(probe()[0]["mood"] == "ran" for probe in probes)
        warm, cold = (1_000 * median_seconds(probe, 100) for probe in probes)
        header("One probe, the median of 100", ["Warm", "Cold", "Ratio"])
        means = ", ".join(lab.checkpoint().means())
        row(means, [f"{warm:.1f} ms", f"{cold:.0f} ms", f"{cold / warm:.0f}"])
    return cold >= 11 * warm


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, default=DATA.with_name("refactors"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", type=lambda path: str(Path(path).absolute()))
    given = parser.parse_args()
    conclude(warm_and_cold(), pairs(given.pairs, given.seeds, given.peers))
