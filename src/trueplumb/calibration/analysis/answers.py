"""Accuracy in each slice of rows that have no probability. One task's may hide another's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trueplumb.calibration.analysis.figures import of_answers
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope


def accuracy_by_slice(scope: Scope) -> Iterator[Finding]:
    """Yield each slice's accuracy, with bounds that allow for their number."""
    parts = scope.filled_slices
    for part in parts:
        own = replace(
            scope.part(np.isin(np.arange(scope.n), part.rows), part),
            labels=scope.labels | {"by": part.by, "slice": part.name},
            settings=replace(scope.settings, alpha=scope.settings.alpha / len(parts)),
        )
        yield from (f for f in of_answers(own, gates=False) if f.id == "accuracy")
