"""How far an archive's style is from its route's own, where like is set beside like.

Rows are sorted into strata by their prompts alone. Only a difference within the strata counts,
and only the part of it that the likeness of two prompts does not explain.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse

from trueplumb.identity.archives.rows import CUE_BREAK
from trueplumb.identity.text.classifier import Singles
from trueplumb.identity.text.features import VIEW_BITS, VIEWS, Buckets, patterns
from trueplumb.identity.text.subjects import word_counts
from trueplumb.stats.arrays import Bools, Floats, Ints

# The commonest patterns of the frame and the edges say the least about the subject.
_STYLE, _COMMON = {"frame": 1.0, "edges": 0.3}, 0.1
_TURN, _RARE, _END = {"words": 1.0, "frame": 0.5, "edges": 0.3}, 0.005, 500
_LEAST_USES, _MOST_COLUMNS, _RIDGE = 4, 5_000, 0.0125
_AXES, _ROWS_A_STRATUM, _CLUSTERS_A_STRATUM, _LEAST_STRATA = 24, 30, 4, 3
# A pattern counts for as much as its squared z is above the usual.
_QUIRKS, _SELDOM, _USUAL, _LOTS = {"words": 1.0, "frame": 1.0, "edges": 3.0}, 0.01, 4.0, 600
_MAIN_WAYS, _POWER_STEPS = 4, 6
# A habit is a pattern that one side has this often, and so many times as often as the other.
_HABITUAL, _LOPSIDED = 0.1, 10


class Prompts(NamedTuple):
    """Each row's stratum, and a vector of its last turn and one of all that was said to it."""

    strata: Ints
    turns: Singles
    subjects: Singles

    def only(self, rows: Bools | Ints) -> "Prompts":
        """Return some rows."""
        return Prompts(self.strata[rows], self.turns[rows], self.subjects[rows])


def sorted_prompts(cues: Sequence[str], ours: Bools, clusters: Ints) -> Prompts:
    """Sort cues into as many strata as the two sides, which come first, can fill (Ward, 1963)."""
    from scipy.cluster import hierarchy

    parts = [cue.split(CUE_BREAK) for cue in cues]
    rules = [own[0] if len(own) > 1 else "" for own in parts]
    lasts = [own[-1][:_END] + own[-1][_END:][-_END:] for own in parts]
    tables = (_table(patterns(texts), _TURN, _RARE) for texts in (rules, lasts))
    turns = _unit(np.hstack([_unit(table) for table in tables]))
    rows, words, _ = word_counts(cues)
    subjects = _presence(rows, words, len(cues), _LEAST_USES)
    subjects *= -np.log(subjects.mean(axis=0))
    near, axes = (turns @ turns.T).astype(np.float64), [max(len(cues) - _AXES, 0), len(cues) - 1]
    sizes, ways = linalg.eigh(near, subset_by_index=axes)
    places = _unit(ways * np.sqrt(sizes.clip(0))).round(4)
    fewer = min(len(np.unique(clusters[side])) for side in (ours, ~ours))
    count = max(min(len(ours) // _ROWS_A_STRATUM, fewer // _CLUSTERS_A_STRATUM), _LEAST_STRATA)
    strata = hierarchy.fcluster(hierarchy.linkage(places, "ward"), count, "maxclust")
    return Prompts(strata.astype(np.int64), turns, _unit(subjects - subjects.mean(axis=0)))


def distance_of(
    responses: Sequence[Buckets], ours: Bools, clusters: Ints, prompts: Prompts | None
) -> tuple[float, float, Floats]:
    """Return the squared distance of the sides' mean styles, its error, and each row's leaning.

    It is the maximum mean discrepancy (Gretton et al., 2012) of whitened patterns, over pairs of
    rows from different clusters. Its unit is the usual product of two rows.
    """
    style = _table(responses, _STYLE, min(_COMMON, 2 * _COMMON * ours.mean()))
    likeness, strata = _whitened(style), np.zeros(len(ours), np.int64)
    apart = clusters[:, None] != clusters
    if prompts is not None:
        turn, subject = (table @ table.T for table in (prompts.turns, prompts.subjects))
        fine = _whitened(prompts.turns)
        terms = [turn, subject, subject**2, subject * turn, fine, _whitened(prompts.subjects)]
        likeness = _unexplained(likeness, [*terms, fine * subject], apart)
        strata = prompts.strata
    value, error, leanings = _discrepancy(
        likeness, centred(ours.astype(np.float64), strata), ours, clusters
    )
    return value, error, centred(leanings, strata)


def quirks(
    responses: Sequence[Buckets], ours: Bools, clusters: Ints, strata: Ints, rng: Generator
) -> float:
    """Return the p-value of the few patterns whose rates differ most (Fan, 1996).

    Related models differ in little else. Rates are compared within the strata, less the main ways
    in which responses vary, such as length and lists. The null gives each cluster a side by lot,
    or, if it has rows on both, swaps those by lot.
    """
    numbers, share = np.unique(clusters, return_inverse=True)[1], ours.mean()
    by_cluster = sparse.csr_array((ours - share, (numbers, np.arange(len(ours))))).astype(
        np.float32
    )
    side = np.bincount(numbers, ours) / np.bincount(numbers)
    lots, is_split = rng.random((_LOTS, len(side))), (side > 0) & (side < 1)
    moved = ((lots < share) - share) / np.where(is_split, 1, side - share)
    factors = np.where(is_split, np.sign(lots - 0.5), moved).astype(np.float32)
    squares, total = (factors**2).mean(axis=0), np.zeros(_LOTS)
    factors[0] = 1
    members = _unit((np.unique(strata)[:, None] == strata).astype(np.float32))
    tables = [own - members.T @ (members @ own) for own in _by_view(responses, _QUIRKS, _SELDOM)]
    ways = rng.standard_normal((len(ours), _MAIN_WAYS), np.float32)
    for _ in range(_POWER_STEPS):
        ways = np.linalg.qr(sum(table @ (table.T @ ways) for table in tables))[0]
    for table, weight in zip(tables, _QUIRKS.values(), strict=True):
        pulls = by_cluster @ (table - ways @ (ways.T @ table))
        excess = ((factors @ pulls) ** 2 / (squares @ pulls**2 + 0.1) - _USUAL).clip(0).sum(axis=1)
        total += weight * excess / (excess.std() + 1e-9)
    return float((total >= total[0] - 1e-6).mean())


def habit(responses: Sequence[Buckets], ours: Bools, clusters: Ints, strata: Ints) -> float:
    """Return, in standard errors, the plainest habit that one side has and the other all but lacks.

    A distance adds up all patterns, so it can miss a few, such as bold type, that change wholly.
    """
    table = np.hstack([*_by_view(responses, _STYLE, _HABITUAL / 4)])
    sides = centred(ours.astype(np.float64), strata)
    rates = np.array([sides[own] @ table[own] / (sides[own].sum() or 1) for own in (ours, ~ours)])
    table = table[:, rates.max(axis=0) > np.maximum(_LOPSIDED * rates.min(axis=0), _HABITUAL)]
    pulls = (np.bincount(clusters, sides * centred(column, strata)) for column in table.T)
    return max((float(abs(own.sum()) / np.linalg.norm(own)) for own in pulls), default=0.0)


def imbalance(strata: Ints, ours: Bools, clusters: Ints) -> float:
    """Return, in standard errors, how unevenly the two sides fill the strata."""
    same = (strata[:, None] == strata) / np.bincount(strata).astype(np.float32)[strata]
    value, error, _ = _discrepancy(same, ours - ours.mean(), ours, clusters)
    return value / error


def centred(values: Floats, strata: Ints) -> Floats:
    """Take each stratum's mean away."""
    return np.asarray(values - np.bincount(strata, values)[strata] / np.bincount(strata)[strata])


def _discrepancy(
    likeness: Singles, sides: Floats, ours: Bools, clusters: Ints
) -> tuple[float, float, Floats]:
    """The error is that of giving each cluster's `sides` a sign by lot."""
    apart, rows = clusters[:, None] != clusters, max(float(sides @ ours), 1.0)
    likeness = (likeness - likeness[apart].mean()) * apart
    likeness /= max(float(np.sqrt((likeness[apart] ** 2).mean())), 1e-6)
    numbers = np.unique(clusters, return_inverse=True)[1]
    totals = sparse.csr_array((sides / rows, (numbers, np.arange(len(sides)))))
    by_cluster = totals @ likeness
    pairs = totals @ by_cluster.T
    error = max(float(np.sqrt(2 * (pairs**2).sum())), 0.5 / rows)
    return float(pairs.sum()), error, by_cluster.sum(axis=0)


def _unexplained(likeness: Singles, terms: Sequence[Singles], apart: Bools) -> Singles:
    """Take away what a linear regression on the `terms` explains, over the pairs that are apart."""
    pairs = np.triu(apart)
    design = np.array([np.ones(pairs.sum()), *(term[pairs] for term in terms)])
    slopes = np.linalg.lstsq(design @ design.T, design @ likeness[pairs], rcond=1e-9)[0][1:]
    return likeness - sum(float(slope) * term for slope, term in zip(slopes, terms, strict=True))


def _whitened(table: Singles) -> Singles:
    """Return the rows' products, once the ways in which they vary most are scaled down."""
    ridge = _RIDGE * len(table)
    unit = np.eye(len(table), dtype=np.float32)
    return np.asarray(unit - ridge * linalg.inv(table @ table.T + ridge * unit))


def _table(rows: Sequence[Buckets], views: Mapping[str, float], share: float) -> Singles:
    """Return the centred presence of the patterns in a `share` of the rows, weighed by view."""
    parts = []
    for part, weight in zip(_by_view(rows, views, share), views.values(), strict=True):
        own = part - part.mean(axis=0)
        size = float((own**2).sum()) / len(rows) * sum(views.values()) + 1e-9
        parts.append(own * (weight / size) ** 0.5)
    return np.hstack(parts)


def _by_view(
    rows: Sequence[Buckets], views: Mapping[str, float], share: float
) -> Iterator[Singles]:
    numbers, buckets = np.arange(len(rows)).repeat(list(map(len, rows))), np.concatenate(rows)
    for view in views:
        own, least = buckets >> VIEW_BITS == VIEWS.index(view), max(share * len(rows), _LEAST_USES)
        yield _presence(numbers[own], buckets[own].astype(np.int64), len(rows), least)


def _presence(rows: Ints, keys: Ints, size: int, least: float) -> Singles:
    distinct, uses = np.unique(keys, return_counts=True)
    order = np.argsort(-uses, kind="stable")[:_MOST_COLUMNS]
    used = np.sort(distinct[order[uses[order] >= least]])
    table, kept = np.zeros((size, len(used)), np.float32), np.isin(keys, used)
    table[rows[kept], used.searchsorted(keys[kept])] = 1
    return table


def _unit(table: Singles) -> Singles:
    return np.asarray(table / (np.linalg.norm(table, axis=1, keepdims=True) + 1e-6))
