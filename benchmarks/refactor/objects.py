"""Pairs whose functions take what applications pass: frames, databases, models and collaborators.

Run `python -m benchmarks.refactor.objects [NAME ...]`, naming cases or the text files beside this
one that hold them. In a case, «a¦b¦c» is `a` in the original, `b` in a rewrite that drifts, and `c`
in a sound one. A model wrote them; they are model-labelled.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import conclude, header, row
from trueplumb import refactor
from trueplumb.evidence.findings import Finding

SECONDS = 8
FILES = {
    path.stem: dict(
        re.findall(r"(?ms)^# case (\w+)\n(.*?)(?=^# case |\Z)", path.read_text("utf-8"))
    )
    for path in sorted(Path(__file__).parent.glob("*.txt"))
}
CASES = {name: text for cases in FILES.values() for name, text in cases.items()}
REWRITES = {"drifting": 2, "sound": 3}


def version(text: str, side: int) -> str:
    return re.sub(r"(?s)«(.*?)¦(.*?)¦(.*?)»", rf"\{side}", text)


def findings_on(names: Iterable[str], rewrite: str, seconds: float = SECONDS) -> list[Finding]:
    """Compare some cases in one run. "# file NAME" begins another module or file of a case."""
    with TemporaryDirectory() as folder:
        for name in names:
            parts = [name, *re.split(r"(?m)^# file (\S+)\n", CASES[name])]
            for side in (1, REWRITES[rewrite]):
                for file, text in zip(parts[::2], parts[1::2], strict=True):
                    path = Path(folder, str(side), file if "." in file else f"{file}.py")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(version(text, side), "utf-8")
        sides = Path(folder, "1"), Path(folder, str(REWRITES[rewrite]))
        return [own for own in refactor.measure(*sides, seconds=seconds) if own.id == "refactor"]


def main(names: list[str]) -> bool:
    verdicts, counts = ("FAILS", "INCONCLUSIVE", "HOLDS"), Counter()
    rewrites = [own for own in REWRITES if own in names] or [*REWRITES]
    wanted = {*names, *(own for file in names for own in FILES.get(file, ()))}
    for name in [own for own in CASES if own in wanted] or CASES:
        for rewrite in rewrites:
            whole, *found = findings_on([name], rewrite)
            counts[rewrite, whole.verdict] += 1
            print(rewrite, name, whole.verdict, *(own.text for own in found), file=sys.stderr)
            for own in (own for own in found if own.verdict == "FAILS"):
                print("   ", *own.details["drifts"][0].values(), sep=" | ", file=sys.stderr)
    header("Pairs", list(verdicts))
    for rewrite in rewrites:
        row(rewrite, [str(counts[rewrite, verdict]) for verdict in verdicts])
    return {*+counts} <= {("drifting", "FAILS"), ("sound", "HOLDS")}


if __name__ == "__main__":
    conclude(main(sys.argv[1:]))
