"""Kill each long command at random moments, fill its disk, and run two of it at once.

python -m benchmarks.faults [COMMAND...]

After each fault every run must open, go on with `resume`, keep each line that its ledger had, and
pass `verify`. The disk is a small tmpfs, in a mount namespace that this script has to itself.
"""

import contextlib
import gzip
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import conclude, header, row
from benchmarks.timers import TRUEPLUMB, stopwatch
from trueplumb import cli
from trueplumb.calibration.demo import FOLDER as TICKETS
from trueplumb.identity import demo

KILLS, FULL_DISKS, PAIRS = 10, 5, 2
MODELS = """import time

def choose(state, questions):
    time.sleep(0.004)
    return {name: [1 / len(q.options)] * len(q.options) for name, q in questions.items()}

def chat(state, questions):
    time.sleep(0.05)
    return {n: "Sorry to hear that." if q.type == "text" else 0.1 for n, q in questions.items()}
"""
CHOOSE, CHAT = "--model=python:models.py:choose", "--model=python:models.py:chat"
COMMANDS = {
    "calibration, of a file": "calibration rows.jsonl --max-error 0.1",
    "calibration, of a model": f"calibration tickets.csv {CHOOSE}",
    "stress": f"stress support_tickets --limit 40 --suite robustness {CHOOSE}",
    "canary": f"canary {CHOOSE}",
    "identity fit": "identity fit responses.jsonl --out results/routes.model",
    "identity score": "identity score responses.jsonl --against smol.model",
    "judge converse": f"judge converse customer-support {CHAT} --judge python:models.py:chat",
    "judge run": f"judge run customer-support --checks customer-support {CHOOSE}",
    "refactor": "refactor old.py new.py --seconds 2",
}


def lay_out(folder):
    luck = random.Random(0)
    stated = [luck.random() for _ in range(20_000)]
    rows = (json.dumps({"p": p, "y": luck.random() < p}) + "\n" for p in stated)
    (folder / "rows.jsonl").write_text("".join(rows))
    (folder / "models.py").write_text(MODELS)
    (folder / "old.py").write_text("def half(n: int):\n    return n // 2\n")
    (folder / "new.py").write_text("def half(n: int):\n    return int(n / 2)\n")
    responses = gzip.decompress((demo.FOLDER / "responses.jsonl.gz").read_bytes())
    (folder / "responses.jsonl").write_bytes(responses)
    shutil.copy(demo.MODEL, folder)
    shutil.copy(TICKETS / "tickets.csv", folder)


def here(*words):
    """Run a command in this process, and return its exit code and all that it printed."""
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.redirect_stderr(out):
        try:
            cli.main([str(word) for word in words])
        except SystemExit as stop:
            return stop.code or 0, out.getvalue()


def start(command):
    words = [*TRUEPLUMB, *command.split()]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def disk(kibibytes, *, empty):
    if empty:
        subprocess.run(["umount", "--lazy", "results"], capture_output=True, check=False)
    options = f"{'' if empty else 'remount,'}size={kibibytes}k"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", "results"], check=True)


def harm():
    """Finish and check all that is in the results folder, and yield what is wrong with it."""
    for listed in json.loads(here("runs", "--json")[1])["runs"]:
        name, ledger = listed["run"], Path("results", listed["run"], "answers.jsonl")
        before = ledger.read_bytes().rpartition(b"\n")[0] if ledger.exists() else b""
        steps = ["verify"] if listed["status"] == "finished" else ["resume", "verify"]
        for step in (*steps, "show"):
            if (ended := here(step, name))[0]:
                yield f"{step} of a {listed['status']} run: {ended[1][-300:]}"
        if before and not ledger.read_bytes().startswith(before):
            yield "the ledger lost or changed a line"
    rulings, model = Path("results/rulings.jsonl"), Path("results/routes.model")
    if rulings.exists() and b"\n" in rulings.read_bytes() and here("identity", "rulings")[0]:
        yield "the chain of rulings is broken"
    gate = "identity", "gate", model, "--baseline=results/baseline.json", "--write-baseline"
    if model.exists() and (ended := here(*gate))[0]:
        yield f"the model does not open: {ended[1]}"


def until_it_writes(process):
    while process.poll() is None and not any(Path("results").iterdir()):
        time.sleep(0.002)


def killed(command, seconds, luck):
    process = start(command)
    until_it_writes(process)
    time.sleep(luck.uniform(0, seconds))
    process.kill()
    process.communicate()
    return []


def starved(command, kibibytes, luck):
    disk(luck.randrange(4, kibibytes, 4), empty=True)
    process = start(command)
    said = process.communicate()[1]
    disk(500_000, empty=False)
    clear = process.returncode == 0 or ("No space left" in said and "Errno" not in said)
    return [] if clear and "Traceback" not in said else [f"on a full disk it said: {said[-300:]}"]


def doubled(command):
    both = [start(command), start(command)]
    ended = [(process.communicate()[1], process.returncode) for process in both]
    wrong = [f"one of two at once failed: {said[-300:]}" for said, code in ended if code]
    kept = len(json.loads(here("runs", "--json")[1])["runs"])
    return wrong + [f"two at once left {kept} runs"] * (kept != 2)


def trials(name, command):
    luck, harmed = random.Random(name), []
    disk(500_000, empty=True)
    process = start(command)
    until_it_writes(process)
    elapsed = stopwatch()
    said = process.communicate()[1]
    assert process.returncode == 0, said
    seconds, kibibytes = elapsed(), shutil.disk_usage("results").used // 1024
    for count, fault in (
        (KILLS, lambda: killed(command, seconds, luck)),
        (FULL_DISKS, lambda: starved(command, kibibytes, luck)),
        (PAIRS, lambda: doubled(command)),
    ):
        harmed.append(0)
        for _ in range(count):
            disk(500_000, empty=True)
            if wrong := [*fault(), *harm()]:
                harmed[-1] += 1
                print(f"{name}:", *wrong, file=sys.stderr)
    row(name, map(str, harmed))
    return not any(harmed)


def main(wanted):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lay_out(Path(folder))
        Path("results").mkdir()
        faults = f"Of {KILLS} kills", f"Of {FULL_DISKS} full disks", f"Of {PAIRS} pairs at once"
        header("Trials that did harm", faults)
        try:
            met = [trials(n, c) for n, c in COMMANDS.items() if not wanted or n.startswith(wanted)]
        finally:
            subprocess.run(["umount", "--lazy", "results"], check=False)
    conclude(*met)


if __name__ == "__main__":
    if os.environ.get("OWN_MOUNTS"):
        main(tuple(sys.argv[1:]))
    own = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "benchmarks.faults"]
    sys.exit(subprocess.call([*own, *sys.argv[1:]], env=os.environ | {"OWN_MOUNTS": "1"}))
