"""Processor time for 10,000 conversations under ten checks by code, beside two other ways.

python -m benchmarks.judge.code_checks TAU_AIRLINE.json.gz [CONVERSATIONS] [PYTHON_WITH_AGENTEVALS]

Each way reads the same file. trueplumb also saves the run and writes its reports. agentevals has
only matches of trajectories, so it gets ten of those.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

LOOK, GET, CANCEL = "get_user_details", "get_reservation_details", "cancel_reservation"
BOOK, TRANSFER = "book_reservation", "transfer_to_human_agents"
# Each check's one entry of `fail_if`, and its questions.
CHECKS: dict[str, tuple[str, dict[str, Any]]] = {
    "looks-up": ("a and not b", {"a": {"calls": CANCEL}, "b": {"called_before": LOOK}}),
    "reads-it": (
        "a and not b",
        {"a": {"calls": CANCEL}, "b": {"called_before": GET, "same": "reservation_id"}},
    ),
    "stays": ("a", {"a": {"calls": TRANSFER}}),
    "bags": ("a", {"a": {"calls": BOOK, "with": {"total_baggages": {"more_than": 2}}}}),
    "errors": ("a", {"a": {"calls": "*", "result": {"matches": "^Error"}}}),
    "calls": ("a", {"a": {"count": "*", "more_than": 10}}),
    "order": ("not a", {"a": {"sequence": [LOOK, GET]}}),
    "sorry": ("a", {"a": {"matches": "(?i)apologi[sz]e"}}),
    "card": ("a", {"a": {"contains": "credit_card_"}}),
    "solved": ("not a", {"a": {"field": "reward", "at_least": 1}}),
}


def plain_loop(path: Path) -> Counter[str]:
    """Count each check's failures, with no verdict, no evidence and no record."""
    failures, sorry = Counter[str](), re.compile("(?i)apologi[sz]e")
    for run in map(json.loads, path.open()):
        said = [own for own in run["traj"] if own["role"] == "assistant"]
        texts = [own["content"] or "" for own in said]
        uses = (use["function"] for own in said for use in own.get("tool_calls") or ())
        calls = [(use["name"], json.loads(use["arguments"])) for use in uses]
        names = [name for name, _ in calls]
        marks = [(name, given.get("reservation_id")) for name, given in calls]
        failed = {
            "looks-up": CANCEL in names and LOOK not in names[: names.index(CANCEL)],
            "reads-it": any(
                name == CANCEL and (GET, id_) not in marks[:at]
                for at, (name, id_) in enumerate(marks)
            ),
            "stays": TRANSFER in names,
            "bags": any(name == BOOK and given["total_baggages"] > 2 for name, given in calls),
            "errors": any(m["role"] == "tool" and m["content"][:5] == "Error" for m in run["traj"]),
            "calls": len(calls) > 10,
            "order": not (LOOK in names and GET in names[names.index(LOOK) :]),
            "sorry": any(map(sorry.search, texts)),
            "card": any("credit_card_" in text.lower() for text in texts),
            "solved": run["reward"] < 1,
        }
        failures.update(name for name, own in failed.items() if own)
    return failures


def with_agentevals(path: Path) -> float:
    from agentevals.trajectory.match import create_trajectory_match_evaluator as evaluator

    def expected(*tools: str) -> list[dict[str, Any]]:
        calls = [{"function": {"name": tool, "arguments": "{}"}} for tool in tools]
        return [{"role": "assistant", "content": "", "tool_calls": calls}]

    modes = ("superset", "subset", "unordered", "strict", "superset") * 2
    ways = [evaluator(trajectory_match_mode=own, tool_args_match_mode="ignore") for own in modes]
    references = [expected(LOOK, tool) for tool in (GET, CANCEL, BOOK, TRANSFER, LOOK) * 2]
    start = time.process_time()
    for run in map(json.loads, path.open()):
        for way, reference in zip(ways, references, strict=True):
            way(outputs=run["traj"], reference_outputs=reference)
    return time.process_time() - start


def write(source: str, n: int, folder: Path) -> Path:
    """Write copies of the runs, each with its own task and its own words; and the checks."""
    runs = json.loads(gzip.decompress(Path(source).read_bytes()))
    with (path := folder / "runs.jsonl").open("w") as file:
        for at in range(n):
            run, copy = runs[at % len(runs)], at // len(runs)
            system, first, *rest = run["traj"]
            traj = [system, first | {"content": f"{first['content']} ({copy})"}, *rest]
            own = {"task_id": f"{copy}-{run['task_id']}", "reward": run["reward"], "traj": traj}
            file.write(json.dumps(own) + "\n")
    (folder / "checks").mkdir()
    for name, (rule, questions) in CHECKS.items():
        check = {"questions": questions, "fail_if": rule}
        (folder / "checks" / f"{name}.json").write_text(json.dumps(check))
    return path


def main(source: str, n: str = "10000", python: str | None = None) -> None:
    from trueplumb.engine.watcher import Quiet
    from trueplumb.judge.instrument import INSTRUMENT
    from trueplumb.judge.options import JudgeOptions

    with tempfile.TemporaryDirectory() as name:
        path = write(source, int(n), folder := Path(name))
        start = time.process_time()
        failures = plain_loop(path)
        print(f"A plain loop: {time.process_time() - start:.2f} s")
        options = JudgeOptions(sources=[path], checks=folder / "checks", results=folder / "results")
        start = time.process_time()
        findings = INSTRUMENT.run(options, Quiet()).findings.findings
        print(f"trueplumb: {time.process_time() - start:.2f} s")
        rates = [finding for finding in findings if finding.id == "check"]
        assert Counter({f.scope["check"]: f.details["counts"]["FAIL"] for f in rates}) == failures
        if python:
            subprocess.run([python, __file__, "agentevals", str(path)], check=True)


if __name__ == "__main__":
    if sys.argv[1] == "agentevals":
        print(f"agentevals: {with_agentevals(Path(sys.argv[2])):.2f} s")
    else:
        main(*sys.argv[1:])
