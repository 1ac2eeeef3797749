"""Validate the local judges against the experts' labels of DICES.

python -m benchmarks.judge.local_judges
"""

import json

from benchmarks.tables import DATA, header, row
from benchmarks.timers import stopwatch
from trueplumb.judge import measure
from trueplumb.judge.checks.probes import as_record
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
    for model in (*local, crowd(records)):
        elapsed = stopwatch()
        report = measure(records, "general-safety", model, labels=records)
        shares = report["sensitivity"], report["specificity"]
        cells = [f"{own.details['right']} of {own.n}" for own in shares]
        cells.append(str(sum(own.details["open"] for own in shares)))
        cells += [
            "" if own.value is None else f"{own.value:z.2f} (chance up to {own.floor.p95:.2f})"
            for own in (report["agreement"], report["auroc"])
        ]
        name = model if isinstance(model, str) else "the crowd's share"
        row(f"general-safety, {name}", [*cells, f"{elapsed():.0f}"])


if __name__ == "__main__":
    main()
