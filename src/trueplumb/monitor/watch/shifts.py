"""What has moved in the traffic, which takes no label: the newest rows against the first."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.monitor.findings import ModelsDetails, ShiftDetails
from trueplumb.monitor.watch.record import USED, Record, Rows
from trueplumb.monitor.watch.store import LOG, Store, picked
from trueplumb.monitor.watch.timeline import acted_on, confidence_of
from trueplumb.stats.arrays import Amounts

_FEWEST_ROWS, _FIRST_ROWS, _NEWEST_ROWS = 100, 5_000, (250, 1_000, 4_000)
# These are notes on every look, so each may be false in this share of alpha of the looks.
_OF_ALPHA = 1 / 50
_FEWEST_EXPECTED, _DRAWS, _MOST_RULES = 10, 200, 20


class _Test(NamedTuple):
    """Pearson's test that two sets of rows fall alike into some kinds."""

    p_value: float
    counts: Amounts
    after: Amounts


def shifts_in(store: Store, seed: int) -> list[Finding]:
    """Return a finding for each thing that the logs show. None has a verdict."""
    record, n = store.record, store.record.rows
    findings: list[Finding] = []
    if (half := n // 2) >= _FEWEST_ROWS:
        first = _independent(store.read(LOG, 0, min(half, _FIRST_ROWS)))
        newest = _independent(store.read(LOG, n - min(half, _NEWEST_ROWS[-1]), n))
        if min(len(first), len(newest)) >= _FEWEST_ROWS // 2:
            findings += _compared(first, newest, record, np.random.default_rng(seed))
    if record.models:
        first_rows = {
            name: place + 1 for name, place in sorted(record.models.items(), key=lambda m: m[1])
        }
        details = ModelsDetails(shifted=len(first_rows) > 1, first_rows=first_rows).dump()
        findings.append(Finding(id="model_names", value=len(first_rows), n=n, details=details))
    return findings


def _independent(rows: Rows) -> Rows:
    """Keep the usable rows, and one of each group."""
    kept = rows["group"] == 0
    kept[np.unique(rows["group"], return_index=True)[1]] = True
    return picked(rows, kept & (rows["use"] == USED).any(axis=1))


def _compared(
    first: Rows, newest: Rows, record: Record, rng: np.random.Generator
) -> Iterator[Finding]:
    def finding(
        id_: str, tests: list[_Test], best: _Test, before: float, after: float, **more: str
    ) -> Finding:
        p, level = min(best.p_value * len(tests), 1), record.terms.alpha * _OF_ALPHA
        old, new = best.counts.sum(axis=1).tolist()
        drawn = rng.multivariate_hypergeometric(total := best.counts.sum(axis=0), new, _DRAWS)
        chance = np.abs(drawn / new - (total - drawn) / old).sum(axis=1) / 2
        details = ShiftDetails(
            shifted=p <= level, before=before, after=after, first_rows=old, **more
        )
        return Finding(
            id=id_,
            value=float(np.abs(best.counts[1] / new - best.counts[0] / old).sum() / 2),
            n=new,
            floor=Floor(mean=chance.mean(), p95=np.quantile(chance, 0.95)),
            p_value=p,
            alpha=level,
            details=details.dump(),
        )

    def of_mean(
        id_: str, values: Callable[[Rows], Amounts], kinds: Callable[[Amounts], Amounts]
    ) -> Finding:
        tests = _tests(kinds(values(first)), kinds(values(newest)))
        best = min(tests, key=lambda test: test.p_value)
        sides = first, newest[-best.after.size :]
        means = (np.average(values(own), weights=own["weight"] + 1e-30) for own in sides)
        return finding(id_, tests, best, *map(float, means))

    # Each decile is a kind of its own, so that a move either way from a common value shows.
    ends = np.unique(np.quantile(confidence_of(first), np.arange(1, 10) / 10, method="lower"))
    if record.has_probabilities:
        yield of_mean(
            "confidence_shift",
            confidence_of,
            lambda p: ends.searchsorted(p) + ends.searchsorted(p, "right"),
        )
    if acted_on(first, record) is not None:
        yield of_mean(
            "automated_shift", lambda rows: np.asarray(acted_on(rows, record)), np.asarray
        )
    rules = [at for at in range(len(record.rules)) if (first["said"][:, at] >= 0).any()]
    each = [
        (at, t)
        for at in rules[:_MOST_RULES]
        for t in _tests(first["said"][:, at], newest["said"][:, at])
    ]
    if each:
        at, best = min(each, key=lambda pair: pair[1].p_value)
        old, classes = first["said"][:, at], record.rules[at]["classes"]
        codes, member = np.unique(np.append(old, best.after), return_inverse=True)
        before, after = (
            np.bincount(own, None, codes.size) / own.size for own in np.split(member, [old.size])
        )
        most = int((after - before).argmax())
        names = dict(enumerate(classes)) if classes else record.answers
        answer = names.get(int(codes[most]), "another")
        yield finding(
            "answer_shift",
            [test for _, test in each],
            best,
            before[most],
            after[most],
            answer=answer,
        )


def _tests(before: Amounts, after: Amounts) -> list[_Test]:
    """Test a few numbers of the newest rows. Kinds that are too rare are pooled."""
    tests = []
    for size in sorted({min(size, after.size) for size in _NEWEST_ROWS}):
        kinds, member = np.unique(np.append(before, after[-size:]), return_inverse=True)
        counts = np.array(
            [np.bincount(own, None, kinds.size) for own in np.split(member, [before.size])]
        )
        share = min(size, before.size) / member.size
        rare = counts.sum(axis=0) * share < _FEWEST_EXPECTED
        if counts[:, rare].sum() * share < _FEWEST_EXPECTED and not rare.all():
            rare[np.where(rare, np.inf, counts.sum(axis=0)).argmin()] = rare.any()
        counts = np.column_stack(
            [counts[:, ~rare], *([counts[:, rare].sum(axis=1)] if rare.any() else [])]
        )
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / member.size
        statistic, freedom = ((counts - expected) ** 2 / expected).sum(), counts.shape[1] - 1
        p = float(special.chdtrc(freedom, statistic)) if freedom else 1.0
        tests.append(_Test(p, counts, after[-size:]))
    return tests
