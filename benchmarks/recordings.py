"""Record one real run of each instrument, for `trueplumb serve --replay-only`.

    python -m benchmarks.recordings

It takes about two minutes. The stress run has two suites, since all nine make 4 MB.
"""

import subprocess
import tempfile
import zipfile
from pathlib import Path

from benchmarks.timers import TRUEPLUMB
from trueplumb.web.server import RECORDINGS

SUITES = ("--suite", "robustness", "--suite", "consistency")
COMMANDS = [
    ["demo", "identity"],
    ["demo", "judge"],
    ["stress", "support_tickets", "--limit", "200", *SUITES],
    ["demo", "refactor"],
    ["demo", "monitor"],
    ["demo"],
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            subprocess.run([*TRUEPLUMB, *command], cwd=folder, check=True)
        results = Path(folder, "results")
        with zipfile.ZipFile(RECORDINGS, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            for path in sorted(results.glob("2*/**/[!.]*")):
                if path.is_file():
                    archive.write(path, path.relative_to(results))


if __name__ == "__main__":
    main()
