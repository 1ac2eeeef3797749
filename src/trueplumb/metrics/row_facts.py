"""Findings about the rows themselves: how they were read, their rounding, the worst mistakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.files.table import Reading
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import counted, shortened

_MISTAKES_SHOWN = 10
_SET_ASIDE_SHOWN = 200


def rows_read(reading: Reading, scored: int, notes: Sequence[str] = ()) -> Finding:
    """Return how the input was read. `n` counts every row, and `value` those that were scored."""
    aside = len(reading.set_aside)
    also = f", {aside:,} set aside" if aside else ""
    return Finding(
        id="rows",
        value=scored,
        n=scored + aside,
        text=f"{counted(scored, 'row')} scored{also}. {reading.description}",
        details={
            "source": reading.source,
            "unit": reading.unit,
            "read_as": reading.description,
            "notes": [*reading.notes, *notes],
            "set_aside": aside,
            "set_aside_rows": [row.model_dump() for row in reading.set_aside[:_SET_ASIDE_SHOWN]],
        },
    )


def rounding(scope: Scope) -> Finding:
    """Return the grid, and count the rows that are certain, tied, renormalised or overruled."""
    probability, answered = scope.forecasts.probability, scope.answers.probability
    tied: Any = 0
    overruled: Any = 0
    if scope.yes_no:
        tied, overruled = np.count_nonzero(probability == 0.5), np.count_nonzero(answered < 0.5)
    elif (stated := scope.rows.distribution) is not None:
        top = np.fmax.reduce(stated, axis=1) - 1e-9
        tied = np.count_nonzero(np.count_nonzero(stated >= top[:, None], axis=1) > 1)
        overruled = np.count_nonzero(scope.rows.probability < top)
    counts = {
        "certain": int(np.count_nonzero((probability == 0) | (probability == 1))),
        "ties": int(tied),
        "renormalised": int(scope.renormalised.sum()),
        "not_most_probable": int(overruled),
    }
    wording = {
        "certain": "at exactly 0 or 1",
        "ties": "with a tie for first place",
        "renormalised": "renormalised to add up to 1",
        "not_most_probable": "answering other than the most probable (the answer counts)",
    }
    facts = [f"{counted(n, 'row')} {wording[key]}" for key, n in counts.items() if n]
    grid = "show no rounding" if scope.grid is None else f"lie on a grid of {scope.grid:g}"
    return scope.finding(
        "rounding",
        "; ".join([f"The probabilities {grid}", *facts]) + ".",
        value=scope.grid,
        details={"grid": scope.grid, **counts},
    )


def mistakes(scope: Scope) -> Finding:
    """Return the number of wrong answers, and the most confident of them."""
    rows, confidence = scope.rows, scope.probability_of_answer
    wrong = np.flatnonzero(~rows.correct)
    sure = confidence[wrong]
    surest = wrong[sure >= np.sort(sure)[-_MISTAKES_SHOWN:].min(initial=1.0)]
    surest = surest[np.argsort(-confidence[surest], kind="stable")[:_MISTAKES_SHOWN]].tolist()
    texts = [None if rows.text is None else rows.text[row] for row in surest]
    expected = scope.n - float(confidence.sum())
    return scope.finding(
        "mistakes",
        f"The model made {counted(wrong.size, 'mistake')}, against {expected:,.1f} expected.",
        value=wrong.size,
        details={
            "expected": expected,
            "rows": [
                {
                    "line": int(rows.line[row]),
                    "probability": float(confidence[row]),
                    "predicted": rows.label(row, rows.predicted[row]),
                    "gold": rows.label(row, rows.gold[row]),
                    "text": text and shortened(text, 300),
                }
                for row, text in zip(surest, texts, strict=True)
            ],
        },
    )
