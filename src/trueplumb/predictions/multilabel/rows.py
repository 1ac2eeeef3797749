"""Multi-label rows as one yes/no question for each label."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.stats.arrays import Floats, Ints


def labels_of(rows: Predictions) -> tuple[str, ...]:
    """Name the labels of multi-label rows. Other rows have none."""
    return () if rows.truths is None else rows.option_sets[0]


def for_label(rows: Predictions, label: str, others: Iterable[Predictions] = ()) -> Predictions:
    """Return the rows that are marked for one label. Those with no probability are unscored.

    So are those that have none from `others`, which are other models on the same rows.
    """
    truth, probability = _columns(rows, label)
    marked, usable = truth != UNKNOWN, ~np.isnan(probability)
    for theirs, stated in (_columns(other, label) for other in others if other is not rows):
        marked, usable = marked & (theirs != UNKNOWN), usable & ~np.isnan(stated)
    unlisted = None if rows.unlisted is None else rows.unlisted[:, labels_of(rows).index(label)]
    if unlisted is not None and unlisted[marked & usable].all():
        usable = np.zeros(len(rows), bool)
    said = (probability >= 0.5).astype(np.int64)
    question = replace(
        rows,
        option_sets=((f"not {label}", label),),
        option_set=constant(0, len(rows)),
        gold=truth,
        predicted=said,
        correct=truth == said,
        probability=probability,
        distribution=None,
        truths=None,
        unlisted=unlisted,
    )
    # An unscored row's mark may be neither yes nor no, so it counts against every promise.
    lost = replace(question, gold=constant(UNKNOWN, len(rows))).take(marked & ~usable)
    return question.take(marked & usable).with_unscored(lost)


def _columns(rows: Predictions, label: str) -> tuple[Ints, Floats]:
    truths, stated = np.asarray(rows.truths), np.asarray(rows.distribution)
    at = rows.option_sets[0].index(label)
    return truths[:, at].astype(np.int64), np.ascontiguousarray(stated[:, at])
