"""Know the rows that made a policy again, so that they are not taken for a fresh check of it."""

import hashlib
from typing import Any

import numpy as np
import polars as pl

from trueplumb.calibration.findings import Rule
from trueplumb.metrics.findings import Overlap
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.context import ID, digests
from trueplumb.stats.arrays import Floats, Ints

_LANDMARKS = 12


def traces(scope: Scope) -> dict[str, Any]:
    """Return what a policy keeps of its rows: a digest of them all, and of a few on their own."""
    return {"rows": scope.n, "fingerprint": _fingerprint(scope), "landmarks": _chosen(scope)}


def overlap_with(scope: Scope, rule: Rule) -> Overlap:
    """Return the share of the rows that made a policy that are among these; None if few are."""
    if _fingerprint(scope) == rule["fingerprint"]:
        return "all"
    marks = {tuple(mark) for mark in rule["landmarks"]}
    rounded = _landmark_values(scope)
    seen = marks & set(_landmarks(scope, np.flatnonzero(np.isin(rounded, [p for p, _ in marks]))))
    return len(seen) / len(marks) if len(seen) >= max(3, len(marks) / 4) else None


def _fingerprint(scope: Scope) -> str:
    answers = scope.ranking.answers
    digest = hashlib.sha256(answers.probability.astype("<f4").data)
    digest.update(str(answers.events_before[-1]).encode())
    return digest.hexdigest()[:16]


def _tags(scope: Scope) -> pl.Series | None:
    ids = scope.rows.column(ID)
    return scope.rows.text if ids is None else ids


def _landmark_values(scope: Scope) -> Floats:
    # Beside an id or a text, a few digits are proof enough, and survive asking the model again.
    return scope.stated if _tags(scope) is None else scope.stated.round(4)


def _landmarks(scope: Scope, rows: Ints) -> list[tuple[float, int]]:
    tags = _tags(scope)
    hashed = [0] * rows.size if tags is None else digests(tags.gather(rows))
    return list(zip(_landmark_values(scope)[rows].tolist(), hashed, strict=True))


def _chosen(scope: Scope) -> list[list[float]]:
    """Pick a few rows that another file would hardly hold by chance: those of rare probability."""
    if _tags(scope) is None and scope.grid is not None:
        return []
    rows = scope.settings.rng("landmarks").choice(scope.n, min(scope.n, 2_000), replace=False)
    p = _landmark_values(scope)[rows]
    _, member, counts = np.unique(p, return_inverse=True, return_counts=True)
    rarity = counts[member] + 10.0 * (np.abs(p - 0.5) > 0.49)
    picked = np.argsort(rarity, kind="stable")[:_LANDMARKS]
    picked = picked[rarity[picked] == 1] if _tags(scope) is None else picked
    return [list(mark) for mark in _landmarks(scope, rows[picked])]
