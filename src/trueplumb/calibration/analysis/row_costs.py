"""What each row costs if its answer is acted on, and if it is escalated."""

from dataclasses import dataclass

import numpy as np

from trueplumb.calibration.analysis.goals import Asks
from trueplumb.errors import InputError
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed
from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT
from trueplumb.predictions.labels import Options
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Prices:
    """Each row's cost if the answer is acted on, and what the second model's answer would cost.

    `worst` is the dearest that an answer can be. `second_right` is None where that is assumed.
    """

    acted: Floats
    second: Floats
    second_right: float | None
    escalation: float | None
    worst: float


def prices_of(scope: Scope, asks: Asks) -> Prices:
    """Price every row."""
    rows = scope.rows
    classes, gold = rows.names(rows.gold)
    stated, answers = rows.column(SECOND_RIGHT), _second_answers(scope, classes)
    right = None if stated is None else stated.to_numpy()
    if right is None and answers is not None:
        _require_labels(scope, "a second model's answers", gold)
        right = answers == gold
    share_right = None if right is None else float(right.mean())
    if asks.matrix is None:
        cost = asks.error_cost or 0.0
        second = np.zeros(scope.n) if right is None else cost * ~right
        return Prices(
            np.where(rows.correct, 0.0, cost), second, share_right, asks.escalation_cost, cost
        )
    predicted = rows.names(rows.predicted)[1]
    _require_labels(scope, "a cost matrix", np.minimum(gold, predicted))
    matrix = asks.matrix.for_classes(classes)[0]
    second = matrix[gold, gold]
    if right is not None:
        # A wrong answer that is not known, or is no class, costs what the dearest one does.
        known = np.full(scope.n, UNKNOWN) if answers is None else answers
        mistaken = np.where(known == UNKNOWN, matrix.max(axis=1)[gold], matrix[gold, known])
        second = np.where(right, second, mistaken)
    worst = float(matrix.max())
    return Prices(matrix[gold, predicted], second, share_right, asks.escalation_cost, worst)


def _second_answers(scope: Scope, classes: list[str]) -> Ints | None:
    if (answers := scope.rows.column(SECOND_ANSWER)) is None:
        return None
    options, said = Options(classes), answers.drop_nulls().unique().sort().to_list()
    places = [options.find(answer) for answer in said]
    if scope.rows.column(SECOND_RIGHT) is None and max(places, default=UNKNOWN) == UNKNOWN:
        raise InputError(
            f"None of the second model's answers ({listed(said)}) is one of {listed(classes)}. "
            'Give its labels, or a true/false column with "correct" in its name.'
        )
    return answers.replace_strict(said, places, default=UNKNOWN).to_numpy()


def _require_labels(scope: Scope, what: str, positions: Ints) -> None:
    if (positions == UNKNOWN).any():
        line = scope.rows.line[(positions == UNKNOWN).argmax()]
        raise InputError(
            f"To use {what}, each row needs its true and its predicted label, and the row at "
            f"{line} lacks one, or has one that is none of the model's classes. Correct that."
        )
