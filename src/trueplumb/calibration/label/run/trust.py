"""The verdict on a judge's run after any number of labels: the loop's test, once for each check.

It reads the conversations in the run's own random order. So an earlier label counts when its turn
comes, and the labelling of a validation goes on with the same test.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from trueplumb.calibration.label.findings import History, ShareDetails
from trueplumb.calibration.label.run.book import Book
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.sequential.rates import SHARES, Validation
from trueplumb.stats.sequential.streams import HELD, LOST, NO, UNSEEN, YES, Deck

DRAW_FILE = "draw.parquet"
# A conversation under a check: its `row` to label or its `earlier` label, and whether the judge
# `suspects` a failure and `is_sure` of it.
DRAW = pl.Schema(
    {
        "check": pl.String,
        "row": pl.Int64,
        "earlier": pl.String,
        "suspects": pl.Boolean,
        "is_sure": pl.Boolean,
        "weight": pl.Float64,
    }
)
_MARKS: Mapping[str | None, int] = {
    "fail": YES,
    "pass": NO,
    "n/a": NO,
    "unsure": LOST,
    None: UNSEEN,
}
# Past so many rows the test would thin them, by a rate that must not depend on any label.
_MOST_READ, _POINTS = 2_000, 80


def trust_findings(draw: pl.DataFrame, book: Book, least: float, alpha: float) -> list[Finding]:
    """Return the ruling on all the checks, which share alpha, and then each one's two figures."""
    checks, shares, lost = draw.partition_by("check"), list[Finding](), 0
    for own in checks:
        shares += _shares(own.head(_MOST_READ), book, least, alpha / len(checks))
        lost += ShareDetails.of(shares[-1]).lost
    trust = Finding(
        id="trust",
        n=sum(share.n for share in shares),
        verdict=worst_of(share.verdict for share in shares),
        alpha=alpha,
        gates=True,
        details=ShareDetails(least=least, lost=lost).dump(),
    )
    return [trust, *shares]


def _shares(draw: pl.DataFrame, book: Book, least: float, alpha: float) -> Iterator[Finding]:
    rows = draw["row"].to_list()
    pairs = zip(rows, draw["earlier"], strict=True)
    said = ["unsure" if row in book.skipped else book.labels.get(row, own) for row, own in pairs]
    marks = np.array([_MARKS[label] for label in said], np.int8)
    marks[(marks == UNSEEN) & [row in book.held for row in rows]] = HELD
    # To clear what a check does not apply to is easy, and would hide the false alarms.
    is_idle = np.array([label == "n/a" for label in said]) & ~draw["suspects"].to_numpy()
    scope, marks, tried = {"check": draw["check"][0]}, marks[~is_idle], draw.filter(~is_idle)
    if not (n := marks.size):
        details = ShareDetails(least=least).dump()
        for figure in SHARES:
            yield Finding(id=figure, scope=scope, n=0, verdict="INCONCLUSIVE", details=details)
        return
    deck = Deck(np.arange(n), np.arange(n) / n, np.ones(n), tried["weight"].to_numpy())
    says, is_open = tried["is_sure"].to_numpy(), (tried["suspects"] & ~tried["is_sure"]).to_numpy()
    claim = Validation(deck, np.ones(n, bool), says, is_open, least, alpha)
    back = claim.stream.returned(marks)
    lost = int(np.count_nonzero(((marks == LOST) | is_open)[back]))
    labels = np.cumsum(marks[claim.stream.read(marks)] <= YES)
    for figure, kind, is_right in zip(SHARES, (YES, NO), (says, ~says & ~is_open), strict=True):
        (*_, low, high), ruling = claim.share(figure, marks), claim.ruling_on(figure, marks)
        own = back[marks[back] == kind]
        weights = deck.weight[own]
        history = _history(labels, low, high)
        yield Finding(
            id=figure,
            scope=scope,
            value=np.average(is_right[own], weights=weights) if weights.any() else None,
            n=own.size,
            interval=(low[-1], max(low[-1], high[-1])) if low.size else (0.0, 1.0),
            verdict=verdict_of(holds=ruling.holds, fails=ruling.fails),
            alpha=alpha,
            details=ShareDetails(least=least, lost=lost, history=history).dump(),
        )


def _history(labels: Ints, low: Floats, high: Floats) -> History:
    at = np.linspace(0, low.size - 1, min(low.size, _POINTS)).round().astype(int)
    return History(labels=labels[at].tolist(), low=low[at].tolist(), high=high[at].tolist())
