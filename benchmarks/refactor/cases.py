"""The 18 small pairs in ../shared/cases/refactors, as they are and with the default options.

Run `python -m benchmarks.refactor.cases [NAME ...]`. That folder's README explains each answer.
"""

import sys

from benchmarks.tables import DATA, conclude, header, row
from benchmarks.timers import timed
from trueplumb import refactor

CASES = DATA.parents[1] / "cases" / "refactors"
# Every other pair drifts.
RIGHT = {"class_unrelated_method": {"HOLDS"}, "renamed_function": {"FAILS", "INCONCLUSIVE"}}
# These have a second function, which is as it was.
ALONE = {"click_command": "greet", "flask_request": "search"}


def is_right(name: str) -> bool:
    files = CASES / name / "before.py", CASES / name / "after.py"
    report, seconds = timed(lambda: refactor.measure(*files))
    whole, *functions = (own for own in report if own.id == "refactor")
    failing = [own.scope["function"] for own in functions if own.verdict == "FAILS"]
    right = whole.verdict in RIGHT.get(name, {"FAILS"})
    right = right and (name not in ALONE or failing == [ALONE[name]])
    row(name, [whole.verdict, "yes" if right else "no", f"{seconds:.0f}"])
    return right


def main(names: list[str]) -> bool:
    names = names or sorted(own.parent.name for own in CASES.glob("*/before.py"))
    header("Pair", ["Verdict", "Right", "Seconds"])
    right = sum(map(is_right, names))
    print(f"\n{right} of {len(names)} are right.")
    return right == len(names) > 0


if __name__ == "__main__":
    conclude(main(sys.argv[1:]))
