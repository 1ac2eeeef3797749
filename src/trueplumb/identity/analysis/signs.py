"""The three signs of another producer, and the sign of other items.

Each of the three gets a part of the false-alarm rate, so that together they keep to it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Floor
from trueplumb.identity.archives.rows import LEAST_CLUSTERS, LEAST_ITEMS
from trueplumb.identity.options import Limits
from trueplumb.identity.scores.arrays import Contrast, Distance, References, Responses, Scored
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats import mixture
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.logistic import log_odds_line
from trueplumb.stats.mixture import Sample

Name = Literal["candidates", "repeats", "unlike"]
# The lines are fitted to the reference that the first test reads, which raises its true rate by
# about a third. So it never gets the part of a sign that cannot be tested; the last one does.
PART_OF_FAR: dict[Name, float] = {"candidates": 0.7, "repeats": 0.2, "unlike": 0.1}
# On other items, this share of the responses may differ because the items do.
_NEW_ITEMS_ALLOWED = 0.2
_TUNED_SHARE, _DOUBT, _PLAINLY_OWN = 0.08, 1.5, -3.0
_LEAST_BASE = 0.3
# Cross-fitted scores are not independent, which widens their error by up to this factor.
_CROSS_FITTING = math.sqrt(2)
_TOPIC_LEVEL, APART_LEVEL = 0.005, 0.01
_SUSPECTS, _MOST_WAYS = 10, 6
# The distance of a writer whose wording is plainly another's, and one too small to matter.
_PLAIN_DISTANCE, _SLIGHT_DISTANCE = 0.5, 0.02
_DISTANCE_LEVEL, _QUIRKS_LEVEL = 0.01, 0.035
# Among thousands of patterns, chance gives a habit of up to about four standard errors.
_PLAIN_HABIT = 5.0
# Even a foreign model sometimes repeats the reference, and the route itself sometimes does not.
_FOREIGN_REPEATS, _MOST_REPEATS = 0.05, 0.95
_MOST_EVIDENCE = 3.0
_Gap = Callable[[Sample, Sample], tuple[float, float]]


class Rival(NamedTuple):
    """What the archive shows of one other candidate."""

    share: float
    t: float
    least: float | None
    distinct: bool


class Sign(NamedTuple):
    """A test, and the share of foreign responses that it points to.

    `level` is its part of the false-alarm rate, `chance` the share when nothing changed, and
    `least` the share that it finds four times in five. The sign of candidates has `rivals`, and
    that of repeats has their `rates`, `now` and `before` in the reference.
    """

    p_value: float
    level: float
    share: float
    low: float
    high: float
    chance: Floor
    least: float | None
    rows: int
    allowed: float = 0.0
    rivals: Sequence[Rival] = ()
    rates: Mapping[str, float] = {}

    @property
    def fires(self) -> bool:
        """Whether it shows another producer."""
        return self.p_value <= self.level


def enough(sample: Sample) -> bool:
    """Say whether there are rows and clusters enough for a test."""
    return sample.size > LEAST_ITEMS - 0.5 and sample.groups >= LEAST_CLUSTERS


def gains(side: Sample) -> Sample:
    """Turn odds into each row's gain in log likelihood, if a rival wrote a small share."""
    return side.of(np.log1p(_TUNED_SHARE * np.expm1(side.values)))


def beliefs(side: Sample) -> Sample:
    """Turn odds into the chance that each rival wrote a row, with the benefit of the doubt."""
    return side.of(special.softmax(np.insert(side.values, 0, _DOUBT, axis=1), axis=1)[:, 1:])


def is_distinct(own: Sample, other: Sample, column: int, rivals: int = 0) -> bool:
    """Say whether the reference shows that two routes differ. By default, a column is a rival."""
    step, error = mixture.difference(*(s.of(s.values[:, column]) for s in (other, own)))
    # The scores' line was fitted to these rows, in any direction, so this is Scheffé's bound.
    ways = min(rivals or own.values.shape[1], _MOST_WAYS)
    critical = math.sqrt(ways * special.fdtri(ways, max(own.groups - 1, 1), 1 - APART_LEVEL))
    return step > critical * _CROSS_FITTING * error


def rival_shares(archive: Sample, references: References) -> Floats:
    """Estimate each rival's share of the rows. One that cannot be told apart gets none."""
    own, *others = references.samples()
    shares = np.zeros(len(others))
    if distinct := [at for at, other in enumerate(others) if is_distinct(own, other, at)]:
        shares[distinct] = mixture.mixed_shares(*_beliefs_among(distinct, archive, own, others))
    return shares


def candidates_sign(
    archive: Sample, references: References, limits: Limits, part: float
) -> Sign | None:
    """Do more rows look like another candidate's than in the route's own reference?"""
    own, *others = references.samples()
    if not others or not enough(archive):
        return None
    level, ours = limits.far * part, gains(own)
    rng = MeasureSettings(seed=limits.seed).rng("identity")
    # Rows that are plainly the route's count alike, or a trifling shift among them would show.
    here, there = (gains(side.of(side.values.clip(_PLAINLY_OWN))) for side in (archive, own))
    test = mixture.excess_test(here, there, level=level, rng=rng)
    rivals, critical = [], mixture.t_quantile(level, archive, own)
    for at, share in enumerate(rival_shares(archive, references).tolist()):
        power = mixture.power(archive, ours, gains(others[at]), at, critical)
        is_apart = is_distinct(own, others[at], at)
        rivals.append(Rival(share, float(test.t[at]), mixture.least_share(power), is_apart))
    low, high, chance = 0.0, 1.0, Floor(mean=0, p95=0)
    if distinct := [at for at, rival in enumerate(rivals) if rival.distinct]:
        sides = _beliefs_among(distinct, archive, own, others)
        low, high = mixture.share_bounds(*sides, alpha=limits.alpha)
        shares = mixture.chance_shares(*sides, rng)
        chance = Floor(mean=shares.mean(), p95=np.quantile(shares, 0.95))
    share = min(sum(rival.share for rival in rivals), 1.0)
    high = max(high, share) if len(distinct) == len(rivals) else 1.0
    leasts = [rival.least for rival in rivals if rival.least is not None]
    least = max(leasts) if len(leasts) == len(rivals) else None
    low, rows = min(low, share), round(archive.size)
    return Sign(test.p_value, level, share, low, high, chance, least, rows, rivals=rivals)


def repeats_sign(responses: Responses, rows: Bools, base: Floats, limits: Limits) -> Sign | None:
    """Do fewer responses repeat the reference's than `base`?"""
    both = responses.sample(np.column_stack([responses.repeats, base]), rows)
    if not enough(both) or both.mean[1] < _LEAST_BASE:
        return None
    now, before = both.mean.tolist()
    level, kept = limits.far * PART_OF_FAR["repeats"], 1 - mixture.SHARES
    pulls = both.pulls()
    clustered = ((pulls[:, :1] - kept * pulls[:, 1:]) ** 2).sum(axis=0)
    error = np.sqrt(np.maximum(clustered, kept * before * (1 - kept * before) / both.size) + 1e-12)
    t = (kept * before - now) / error
    bound, drift = mixture.t_quantile(limits.alpha, both), round(limits.drift * 1000)
    p_value = float(special.stdtr(both.groups - 1, -t[drift]))
    share = min(max(1 - now / before, 0.0), 1.0)
    low = float(mixture.SHARES[t <= bound].min(initial=share))
    high = float(mixture.SHARES[t >= -bound].max(initial=share))
    noise = float(error[round(share * 1000)]) / before
    least = _least(limits.drift, float(error[drift]) / before, mixture.t_quantile(level, both))
    sign = Sign(p_value, level, share, low, high, _chance(noise), least, round(both.size))
    return sign._replace(allowed=limits.drift, rates={"now": now, "before": before})


def unlike_sign(style: Contrast, limits: Limits, part: float, *, same_items: bool) -> Sign | None:
    """Can more than the allowed share of the responses be told from the reference's?

    The gap between the two sides' rates is a lower estimate of the share that is foreign.
    """
    allowed = limits.drift if same_items else max(_NEW_ITEMS_ALLOWED, limits.drift)
    calls = replace(style, scores=(style.scores > 0).astype(np.float64))
    return _gap_sign(calls, mixture.difference, limits.far * part, allowed, limits.alpha)


def distance_sign(distance: Distance | None, limits: Limits) -> Sign | None:
    """Is the style further from the route's own than chance gives? That can only bar a pass.

    A writer that takes a share of the rows moves the squared distance by the square of that share.
    So the shares are those of a writer whose wording is plainly another's.
    """
    if distance is None:
        return None
    value, error = distance.value, distance.error

    def share(squared: float) -> float:
        return min(math.sqrt(max(squared, 0) / _PLAIN_DISTANCE), 1.0)

    def margin(level: float) -> float:
        return -float(special.ndtri(level)) * error

    past = max(margin(_DISTANCE_LEVEL), _SLIGHT_DISTANCE)
    level = _DISTANCE_LEVEL + _QUIRKS_LEVEL
    # Each test has a part of the level, so its p-value is raised to match.
    p_value = min(
        float(special.ndtr((past - value) / error + special.ndtri(_DISTANCE_LEVEL)))
        * (level / _DISTANCE_LEVEL),
        distance.quirks * level / _QUIRKS_LEVEL,
        float(special.ndtr(_PLAIN_HABIT - distance.habit + special.ndtri(level))),
    )
    high, least = share(max(value, 0) + margin(limits.alpha)), share(past + margin(0.2))
    chance = Floor(mean=0.41 * share(error), p95=share(margin(0.05)))
    return Sign(p_value, level, share(value), 0.0, high, chance, least, distance.rows)


def topic_sign(topic: Contrast) -> Sign | None:
    """Are the items about other things? The share is twice the AUROC's lead over a coin."""
    return _gap_sign(topic, mixture.rank_lead, _TOPIC_LEVEL, 0.0, _TOPIC_LEVEL)


def _gap_sign(
    contrast: Contrast, gap: _Gap, level: float, allowed: float, alpha: float
) -> Sign | None:
    if not contrast.scores.size:
        return None
    archive, reference = (
        Sample(contrast.scores[side, None], np.ones(side.sum()), contrast.clusters[side])
        for side in (contrast.rows >= 0, contrast.rows < 0)
    )
    share, error = gap(archive, reference)
    error = max(error, 1 / archive.size) * _CROSS_FITTING
    freedom = min(archive.groups, reference.groups) - 1
    p_value = float(special.stdtr(freedom, (allowed - share) / error))
    low = share - mixture.t_quantile(alpha, archive, reference) * error
    least = _least(allowed, error, mixture.t_quantile(level, archive, reference))
    share, low, rows = max(share, 0), max(low, 0), round(archive.size)
    return Sign(p_value, level, share, low, 1.0, _chance(error), least, rows, allowed)


def log_odds(scored: Scored, sign: Name, rival: int | None = None) -> Floats:
    """Return each response's log odds of being foreign by one sign; NaN where it says nothing."""
    responses, style = scored.responses, scored.style
    odds = np.full(len(responses.items), np.nan)
    if sign == "candidates" and responses.odds.shape[1]:
        leaning = responses.odds.max(axis=1) if rival is None else responses.odds[:, rival]
        odds = np.where(responses.new, np.nan, leaning)
    elif sign == "repeats":
        base = np.clip(responses.base, _FOREIGN_REPEATS, _MOST_REPEATS)
        repeated, foreign = responses.repeats > 0, _FOREIGN_REPEATS
        odds = np.log(np.where(repeated, foreign / base, (1 - foreign) / (1 - base)))
    elif sign == "unlike" and style.scores.size:
        ours = style.rows >= 0
        slope, level = log_odds_line(style.scores, ours.astype(np.float64), np.ones(len(ours)))
        fitted = slope * style.scores[ours] + level
        odds[style.rows[ours]] = np.clip(fitted, -_MOST_EVIDENCE, _MOST_EVIDENCE)
    return odds


def suspect_rows(scored: Scored, sign: Name) -> list[int]:
    """Return the responses with the highest odds of being foreign, one to an item."""
    odds = log_odds(scored, sign)
    rows = np.flatnonzero(odds > 0)
    rows = rows[np.argsort(-odds[rows], kind="stable")]
    firsts = np.unique(scored.responses.items[rows], return_index=True)[1]
    return [int(row) for row in rows[np.sort(firsts)[:_SUSPECTS]]]


def _beliefs_among(
    rivals: Sequence[int], archive: Sample, own: Sample, others: Sequence[Sample]
) -> tuple[Sample, Sample, list[Sample]]:
    archive, own, *others = (beliefs(s.of(s.values[:, rivals])) for s in (archive, own, *others))
    return archive, own, [others[at] for at in rivals]


def _least(allowed: float, error: float, critical: float) -> float | None:
    share = math.ceil(100 * (allowed + (critical + float(special.ndtri(0.8))) * error)) / 100
    return share if share <= 1 else None


def _chance(error: float) -> Floor:
    """Return the mean and the 95th percentile of a normal error that is cut off at zero."""
    mean, p95 = error / math.sqrt(2 * math.pi), error * special.ndtri(0.95)
    return Floor(mean=min(mean, 1), p95=min(p95, 1))
