"""Install the last commit in each way, outside the checkout, and run every demo and the page.

python -m benchmarks.install [ANOTHER_PYTHON...]

The demos run in a folder with a space in its name, in an ASCII locale, and with any text that is
read or written in the default encoding as an error. That is as near to Windows as Linux comes.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
from pathlib import Path

from benchmarks.tables import conclude, header, row
from benchmarks.timers import interleaved

ROOT = Path(__file__).parents[1]
DEMOS = ("calibration", "stress --limit 20", "identity", "judge --limit 4", "refactor", "monitor")
PLAIN = {n: v for n, v in os.environ.items() if not n.startswith("PYTHON")} | {
    "LC_ALL": "C",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONUTF8": "0",
}
STRICT = (
    "import warnings; from trueplumb.cli import main; "
    "warnings.filterwarnings('error', category=EncodingWarning, module='trueplumb'); "
    "warnings.filterwarnings('error', category=DeprecationWarning, module='trueplumb'); main()"
)


def must(*words, **more):
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL, **more)


def installed(python, place, *what):
    must(python, "-m", "venv", place)
    must(place / "bin/python", "-m", "pip", "install", "--no-compile", "--quiet", *what)
    return place / "bin"


def oldest():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [need.replace(">=", "==", 1) for need in needs]


def failures(programs):
    (folder := programs.parent / "my work").mkdir()
    strictly = [programs / "python", "-X", "warn_default_encoding", "-c", STRICT]
    for demo in DEMOS:
        for words in (f"demo {demo}", "verify"):
            ended = subprocess.run(
                [*strictly, *words.split()], cwd=folder, env=PLAIN, capture_output=True, check=False
            )
            if ended.returncode:
                print(ended.stdout[-500:].decode(), ended.stderr[-900:].decode(), file=sys.stderr)
                yield words
                break
    serve = [programs / "trueplumb", "serve", "--port=0", "--replay-only", "--results=none"]
    with subprocess.Popen(serve, cwd=folder, env=PLAIN, stderr=subprocess.PIPE) as server:
        try:
            url = next(m for line in server.stderr if (m := re.search(rb"http://\S+/", line)))[0]
            page, runs = (urllib.request.urlopen(url.decode() + at) for at in ("", "api/runs"))
            if b"trueplumb" not in page.read() or len(json.load(runs)["runs"]) < len(DEMOS):
                yield "serve"
        finally:
            server.terminate()


def help_over_numpy(programs):
    commands = [programs / "trueplumb", "--help"], [programs / "python", "-c", "import numpy"]
    ours, numpy = interleaved(commands, 15, env=PLAIN)
    return ours.seconds / numpy.seconds


def main(others):
    met = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        must("git", "clone", "--quiet", ROOT, scratch / "clone")
        builder = installed(sys.executable, scratch / "builder", "build")
        must(builder / "python", "-m", "build", scratch / "clone", stderr=subprocess.DEVNULL)
        [wheel], [source] = (list(scratch.glob(f"clone/dist/*.{end}")) for end in ("whl", "gz"))
        ways = [
            ("the wheel", sys.executable, [wheel]),
            ("the source package", sys.executable, [source]),
            ("a git URL", sys.executable, [f"git+{(scratch / 'clone').as_uri()}"]),
            ("the wheel, with the oldest dependencies", sys.executable, [wheel, *oldest()]),
            *(("the wheel", python, [wheel]) for python in others),
        ]
        header("Installed from", ["Python", "What fails", "`--help` over `import numpy`"])
        for at, (way, python, what) in enumerate(ways):
            programs = installed(python, scratch / str(at), *what)
            failed, ratio = list(failures(programs)), help_over_numpy(programs)
            version = subprocess.check_output([python, "-V"], text=True).split()[1]
            row(way, [version, ", ".join(failed) or "nothing", f"{ratio:.2f}"])
            met.append(not failed and ratio <= 2)
    conclude(*met)


if __name__ == "__main__":
    main(sys.argv[1:])
