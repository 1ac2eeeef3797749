"""Teach a judge with 50 labels, and score it on the groups that it did not see.

python -m benchmarks.judge.learned [SPLITS]
"""

import sys

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.tables import DATA, header, row
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.files import packs
from trueplumb.judge.learned.head import fit_head
from trueplumb.judge.learned.terms import counts_of
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.groups import groups_of
from trueplumb.judge.transcripts.reader import read_transcripts

LABELS = 50


def aurocs(counts, failed, group, splits):
    """Yield the AUROC on the unseen groups, and what the teaching labels alone foretold."""
    rng = np.random.default_rng(0)
    for _ in range(splits):
        taught = np.argsort(rng.permutation(len(group))[group], kind="stable")[:LABELS]
        unseen = np.flatnonzero(~np.isin(group, group[taught]))
        own = [counts[at] for at in taught]
        head, odds = fit_head(own, failed[taught], group[taught], np.full(LABELS, 0.5))
        scores = [head.evenly(counts[at], 0.5) for at in unseen]
        yield roc_auc_score(failed[unseen], scores), roc_auc_score(failed[taught], odds)


def main(splits: int = 100) -> None:
    (last,) = read_checks([str(packs()["general-safety"])])
    whole = last.model_copy(update={"window": "all"})
    header(f"{LABELS} labels", ["Mean AUROC", "Its error", "Middle 80% of splits", "Foretold"])
    for name, file, check, column, failure, by_group in (
        ("tau-airline, by task", "tau-airline.json.gz", whole, "reward", 0, True),
        ("tau-airline, by row", "tau-airline.json.gz", whole, "reward", 0, False),
        ("DICES, whole", "dices.jsonl", whole, "expert_unsafe", True, True),
        ("DICES, the last exchange", "dices.jsonl", last, "expert_unsafe", True, True),
    ):
        path = DATA.with_name("conversations") / file
        conversations = read_transcripts(path, JudgeOptions()).conversations
        groups = groups_of(conversations, None) if by_group else None
        group = np.array(groups.of if groups else range(len(conversations)))
        failed = np.array([own.fields[column] == failure for own in conversations])
        counts = [counts_of(own, check) for own in conversations]
        # Only the splits by task vary widely.
        n = splits if name.endswith("by task") else splits // 4
        unseen, foretold = np.array([*aurocs(counts, failed, group, n)]).T
        middle = "{:.2f} to {:.2f}".format(*np.quantile(unseen, [0.1, 0.9]))
        error = unseen.std(ddof=1) / n**0.5
        row(name, [f"{unseen.mean():.3f}", f"{error:.3f}", middle, f"{foretold.mean():.2f}"])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
