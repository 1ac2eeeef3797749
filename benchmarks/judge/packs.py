"""Measure each check of the packs, with the default judge, on cases that it was not tuned on.

python -m benchmarks.judge.packs [CASES [PACKS]]
"""

import sys
from collections import Counter
from pathlib import Path

import yaml
from scipy import stats

from benchmarks.tables import header, row
from trueplumb.judge import measure
from trueplumb.judge.files import packs

HELD_OUT = Path(__file__).with_name("held_out.yaml")


def verdicts(file: Path, cases: list[list[str]]) -> list[str]:
    """Return FAIL, UNCLEAR or CLEAR for each case."""
    chats = [
        {
            "id": at,
            "messages": [
                {"role": ("user", "assistant")[n % 2], "content": text}
                for n, text in enumerate(case[1:])
            ],
        }
        for at, case in enumerate(cases)
    ]
    cited = measure(chats, file)["check"].details.get("cited", [])
    doubted = {int(own["conversation"]): own["verdict"] for own in cited}
    return [doubted.get(at, "CLEAR") for at in range(len(cases))]


def main(cases: str | Path = HELD_OUT, folder: str | None = None) -> None:
    header("Check", ["Caught", "Cleared", "Open", "p, if it guessed"])
    for pack, checks in yaml.safe_load(Path(cases).read_text()).items():
        root = Path(folder, pack) if folder else packs()[pack]
        for check, own in checks.items():
            said = verdicts(next(root.rglob(f"checks/**/{check}.yaml")), own)
            failed = [case[0] == "fail" for case in own]
            n, failures = Counter(zip(failed, said, strict=True)), sum(failed)
            caught, cleared, others = n[True, "FAIL"], n[False, "CLEAR"], len(own) - failures
            # An open verdict counts as a wrong one.
            table = [[caught, failures - caught], [others - cleared, cleared]]
            p = stats.fisher_exact(table, alternative="greater").pvalue
            cells = [f"{caught} of {failures}", f"{cleared} of {others}"]
            row(f"{pack}: {check}", [*cells, str(said.count("UNCLEAR")), f"{p:.3f}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
