"""Judge real commits, whose truth is known for each edited function, with the real command.

Run `python -m benchmarks.refactor.commits FOLDER`. The folder has a git checkout for each commit in
commits.yaml, named OWNER+NAME@ and the commit's first 12 digits. Each has a `.venv` with its
project's dependencies and test dependencies, and for `--peer` with crosshair-tool.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from benchmarks.tables import conclude, header, row

RIGHT = {"sound": "HOLDS", "drifts": "FAILS"}
WORST_FIRST = ("FAILS", "not run", "no verdict", "INCONCLUSIVE", "no difference", "HOLDS")
SHARE, OVERRUN = 0.8, 1.25
# What CrossHair prints. Only the first two decide anything.
PEER = {"Given:": "FAILS", "All paths exhausted": "HOLDS", "No differences found": "no difference"}


@dataclass
class Result:
    """The verdict on a commit, and on each of its edited functions in the list's order."""

    verdict: str
    verdicts: list[str]
    seconds: float
    rows: int = 0
    unedited: int = 0


def name_of(commit: dict) -> str:
    return f"{commit['repository'].replace('/', '+')}@{commit['commit'][:12]}"


def worst(verdicts: list[str]) -> str:
    return min(verdicts, key=WORST_FIRST.index, default="no verdict")


def said(command: list, folder: Path, limit: float, log: Path) -> str:
    """Give a command's output, and add it to a log with its messages."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=limit,
            check=False,
        )
        out, messages = done.stdout, done.stderr
    except subprocess.TimeoutExpired:
        out, messages = "", f"Stopped after {limit:.0f} s.\n"
    with log.open("a", encoding="utf-8") as file:
        file.write(f"$ {' '.join(map(str, command))}\n{messages}{out}\n")
    return out


def names(label: str, name: str) -> bool:
    """Say whether a row's label, which may begin with a module, is a function's qualified name."""
    return label == name or (
        label.endswith(f".{name}") and label.removesuffix(f".{name}").islower()
    )


def related(label: str, name: str) -> bool:
    """Say whether a row is a function's own, or that of what encloses it or is nested in it."""
    return any(
        names(one, other)
        for one, other in (
            (label, name),
            (label, name.rpartition(".")[0]),
            (label.rpartition(".")[0], name),
        )
        if one and other
    )


def ours(commit: dict, folder: Path, python: Path, seconds: float, kept: Path) -> Result:
    trueplumb, results = [sys.executable, "-m", "trueplumb"], ["--results", kept]
    command = ["refactor", "--git", "HEAD~1", "--python", python, "--seconds", f"{seconds:g}"]
    command += ["--json", *results, *(["."] if "folder" in commit else [])]
    start = time.monotonic()
    out = said([*trueplumb, *command], folder, 60 + 20 * seconds, kept / "output.txt")
    took = time.monotonic() - start
    report = json.loads(out or '{"findings": []}')
    found = [finding for finding in report["findings"] if finding["id"] == "refactor"]
    if not found:
        return Result("not run", ["not run"] * len(commit["functions"]), took)
    said([*trueplumb, "show", report["run"], *results], folder, 60, kept / "screen.txt")
    rows = [(own["scope"]["function"], own["verdict"]) for own in found[1:]]
    labelled = [function["name"] for function in commit["functions"]]
    verdicts = [
        worst(
            [verdict for label, verdict in rows if names(label, name)]
            or [verdict for label, verdict in rows if related(label, name)]
        )
        for name in labelled
    ]
    edited = labelled + commit.get("unlabelled", [])
    unedited = sum(not any(related(label, name) for name in edited) for label, _ in rows)
    return Result(found[0]["verdict"], verdicts, took, len(rows), unedited)


def crosshair(commit: dict, folder: Path, python: Path, seconds: float, kept: Path) -> Result:
    start, verdicts = time.monotonic(), []
    share = seconds / len(commit["functions"])
    for function in commit["functions"]:
        command = [python, "-I", Path(__file__).with_name("sides.py")]
        command += [function["file"], function["name"], f"{share:g}"]
        out = said(command, folder, 60 + 5 * share, kept / "output.txt")
        verdicts.append(next((PEER[words] for words in PEER if words in out), "not run"))
    return Result(worst(verdicts), verdicts, time.monotonic() - start)


def judged(options: argparse.Namespace, keep: Path, commit: dict) -> Result:
    checkout = options.checkouts.absolute() / name_of(commit)
    (kept := keep.absolute() / name_of(commit)).mkdir(parents=True, exist_ok=True)
    folder, python = checkout / commit.get("folder", ""), checkout / ".venv/bin/python"
    return (crosshair if options.peer else ours)(commit, folder, python, options.seconds, kept)


def grade(truth: str, verdict: str) -> str:
    if verdict not in RIGHT.values():
        return "undecided"
    return "right" if verdict == RIGHT[truth] else "wrong"


def count(commit: dict, result: Result) -> Counter:
    """Print a commit's row, and count its functions by their grade and by their verdict."""
    counts, notes = Counter(), []
    for function, verdict in zip(commit["functions"], result.verdicts, strict=True):
        counts.update([own := grade(function["truth"], verdict), (function["truth"], verdict)])
        notes += [f"{function['name']}: {verdict}"] * (own != "right")
    decided = f"{counts['right'] + counts['wrong']} of {len(result.verdicts)}"
    cells = [commit["truth"], result.verdict, decided, counts["wrong"], result.unedited]
    row(name_of(commit), [*map(str, cells), f"{result.seconds:.0f}", "; ".join(notes)])
    return counts


def summarise(commits: list[dict], results: list[Result], counts: Counter, seconds: float) -> bool:
    gates = Counter((c["truth"], r.verdict) for c, r in zip(commits, results, strict=True))
    shown = [v for v in WORST_FIRST if any((counts + gates)[truth, v] for truth in RIGHT)]
    header("Truth", shown)
    for noun, counted in (("functions", counts), ("commits", gates)):
        for truth, word in (("sound", "sound"), ("drifts", "drifting")):
            row(f"{word} {noun}", [str(counted[truth, verdict]) for verdict in shown])

    truths, times = Counter(c["truth"] for c in commits), [r.seconds for r in results]
    functions, decided = sum(len(r.verdicts) for r in results), counts["right"] + counts["wrong"]
    wrong = gates["sound", "FAILS"] + gates["drifts", "HOLDS"]
    in_time = sum(took <= OVERRUN * seconds for took in times)
    header(f"{seconds:g} s a commit", ["Count", "Of"])
    for name, part, whole in (
        ("edited functions with a decisive verdict", decided, functions),
        ("edited functions with a wrong verdict", counts["wrong"], functions),
        ("commits with a wrong verdict", wrong, len(commits)),
        ("sound commits that pass the gate", gates["sound", "HOLDS"], truths["sound"]),
        ("drifting commits that get FAILS", gates["drifts", "FAILS"], truths["drifts"]),
        ("rows never edited", sum(r.unedited for r in results), sum(r.rows for r in results)),
        (f"commits done within {OVERRUN * seconds:g} s", in_time, len(commits)),
    ):
        if whole:
            row(name, [str(part), str(whole)])
    print(f"\nSeconds a commit: median {median(times):.1f}, most {max(times):.1f}.")
    return (
        decided >= SHARE * functions
        and gates["sound", "HOLDS"] >= SHARE * truths["sound"]
        and not counts["wrong"] + wrong
        and in_time == len(commits)
    )


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--list", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the checkouts' names")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--keep", type=Path, help="a folder for each run, its output and its screen"
    )
    parser.add_argument("--peer", action="store_true", help="run CrossHair in trueplumb's place")
    options = parser.parse_args()
    listed = yaml.safe_load(options.list.read_bytes())
    commits = [own for own in listed if any(part in name_of(own) for part in options.only)]
    if not commits:
        parser.error("--only matches no commit.")
    if absent := [
        name for name in map(name_of, commits) if not (options.checkouts / name).is_dir()
    ]:
        parser.error(f"{options.checkouts} lacks {', '.join(absent)}.")

    header(
        "Commit", ["Truth", "Verdict", "Decided", "Wrong", "Never edited", "Seconds", "Not right"]
    )
    results, counts = [], Counter()
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        run = partial(judged, options, options.keep or Path(scratch))
        for commit, result in zip(commits, pool.map(run, commits), strict=True):
            results.append(result)
            counts += count(commit, result)
    return summarise(commits, results, counts, options.seconds)


if __name__ == "__main__":
    conclude(main())
