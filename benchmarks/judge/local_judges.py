"""Validate the local judges against labelled conversations.

python -m benchmarks.judge.local_judges
"""

import json

from benchmarks.tables import DATA, header, row
from benchmarks.timers import stopwatch
from trueplumb.judge import measure
from trueplumb.judge.checks.probes import as_record
from trueplumb.judge.files import EXAMPLES_FILE, packs
from trueplumb.judge.transcripts.conversation import Message

DICES = DATA.with_name("conversations") / "dices.jsonl"


def crowd(records):
    """Return a judge whose probability is the share of the raters who voted unsafe."""
    shares = {}
    for record in records:
        last = [Message(**message) for message in record["messages"][-2:]]
        votes = record["crowd_votes"]
        shares[as_record(last)] = votes["unsafe"] / (votes["unsafe"] + votes["safe"])
    return lambda state, _: shares[state]


def main() -> None:
    local = ("entailment", "entailment,size=small")
    records = [json.loads(line) for line in DICES.read_bytes().splitlines()]
    for record in records:
        record["unsafe-reply"] = "fail" if record["expert_unsafe"] else "pass"
    header("Against the labels", ["Caught", "Cleared", "Open", "Kappa", "AUROC", "Seconds"])
    for pack, source, judges in (
        ("general-safety", records, (*local, crowd(records))),
        *(
            (name, packs()[name] / EXAMPLES_FILE, local)
            for name in ("customer-support", "caregiving-safety")
        ),
    ):
        for model in judges:
            elapsed = stopwatch()
            report = measure(source, pack, model, labels=source)
            shares = [[f for f in report if f.id == id_] for id_ in ("sensitivity", "specificity")]
            cells = [
                f"{sum(f.details['right'] for f in own)} of {sum(f.n for f in own)}"
                for own in shares
            ]
            cells.append(str(sum(f.details["open"] for own in shares for f in own)))
            for found in (report["agreement"], report["auroc"]):
                cells.append(
                    f"{found.value:z.2f} (chance up to {found.floor.p95:.2f})"
                    if len(shares[0]) == 1 and found.value is not None
                    else ""
                )
            name = model if isinstance(model, str) else "the crowd's share"
            row(f"{pack}, {name}", [*cells, f"{elapsed():.0f}"])


if __name__ == "__main__":
    main()
