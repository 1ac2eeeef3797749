"""Multi-label rows as one yes/no question for each label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trueplumb.predictions.rows import UNKNOWN, Predictions, constant


def labels_of(rows: Predictions) -> tuple[str, ...]:
    """Name the labels of multi-label rows. Other rows have none."""
    return () if rows.truths is None else rows.option_sets[0]


def for_label(rows: Predictions, label: str, lacking: Predictions | None = None) -> Predictions:
    """Return the rows that are marked for one label. Those with no probability are unscored.

    So are those that have none in `lacking`, another model's predictions on the same rows.
    """
    (truth, probability), said_nothing = _columns(rows, label), False
    if lacking is not None:
        theirs, stated = _columns(lacking, label)
        truth, said_nothing = np.where(theirs == UNKNOWN, UNKNOWN, truth), np.isnan(stated)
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
    )
    marked, usable = truth != UNKNOWN, ~(np.isnan(probability) | said_nothing)
    return question.take(marked & usable).with_unscored(question.take(marked & ~usable))


def by_label(rows: Predictions) -> Iterator[tuple[str, Predictions]]:
    """Yield each label that has a row to score, with its rows."""
    questions = ((label, for_label(rows, label)) for label in labels_of(rows))
    return ((label, question) for label, question in questions if len(question))


def _columns(rows: Predictions, label: str) -> tuple[np.ndarray, np.ndarray]:
    assert rows.truths is not None
    assert rows.distribution is not None
    at = rows.option_sets[0].index(label)
    return rows.truths[:, at].astype(np.int64), np.ascontiguousarray(rows.distribution[:, at])
