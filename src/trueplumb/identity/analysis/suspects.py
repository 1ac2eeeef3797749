"""Which rows are suspect, and when the change began."""

from collections.abc import Iterator

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.identity.analysis.signs import Name
from trueplumb.identity.archives.windows import moment
from trueplumb.identity.findings import OnsetDetails, Stretch, Suspect, SuspectDetails
from trueplumb.identity.scores.arrays import Arrays, Scored
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.onset import onset
from trueplumb.stats.recalibration.logistic import log_odds_line

_SUSPECTS, _STRETCHES = 10, 12
# Even a foreign model sometimes repeats the reference, and the route itself sometimes does not.
_FOREIGN_REPEATS, _MOST_REPEATS = 0.05, 0.95
_MOST_EVIDENCE = 3.0


def log_odds(arrays: Arrays, sign: Name, rival: int | None = None) -> Floats:
    """Return each response's log odds of being foreign by one sign; NaN where it says nothing."""
    responses, style = arrays.responses, arrays.style
    odds = np.full(len(responses.items), np.nan)
    if sign == "candidates" and responses.odds.shape[1]:
        own = responses.odds.max(axis=1) if rival is None else responses.odds[:, rival]
        odds = np.where(responses.new, np.nan, own)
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


def suspect_rows(arrays: Arrays, sign: Name) -> list[int]:
    """Return the responses with the highest odds of being foreign, one to an item."""
    odds = log_odds(arrays, sign)
    rows = np.flatnonzero(odds > 0)
    rows = rows[np.argsort(-odds[rows], kind="stable")]
    firsts = np.unique(arrays.responses.items[rows], return_index=True)[1]
    return [int(row) for row in rows[np.sort(firsts)[:_SUSPECTS]]]


def suspects_finding(scored: Scored, sign: Name) -> Iterator[Finding]:
    """List any suspect rows, beside how often the route's own reference looks as bad."""
    facts, responses, style = scored.facts, scored.arrays.responses, scored.arrays.style
    odds, own, rows = log_odds(scored.arrays, sign), scored.arrays.references.samples()[0], []
    for row in suspect_rows(scored.arrays, sign):
        if sign == "candidates":
            usual = own.weights @ (own.values.max(axis=1) >= odds[row]) / own.size
        elif sign == "repeats":
            usual = 1 - responses.base[row]
        else:
            usual = (style.scores[style.rows < 0] >= style.scores[style.rows == row]).mean()
        suspect = Suspect(
            line=responses.lines[row],
            item=facts.items[responses.items[row]],
            like=facts.rivals[responses.odds[row].argmax()] if sign == "candidates" else None,
            log_odds=odds[row],
            in_reference=usual,
            excerpt=facts.excerpts.get(row, ""),
        )
        rows.append(suspect)
    if rows:
        details = SuspectDetails(rows=rows, unit=facts.origin.unit)
        yield Finding(id="suspects", n=len(rows), details=details.dump())


def onset_finding(scored: Scored, sign: Name, rival: int | None, alpha: float) -> Iterator[Finding]:
    """Say when the foreign responses began, if the rows carry times."""
    responses, odds = scored.arrays.responses, log_odds(scored.arrays, sign, rival)
    timed = ~np.isnan(odds + responses.times)
    times, odds, weights = responses.times[timed], odds[timed], responses.weights[timed]
    if len(np.unique(times)) < 2:
        return

    def foreign(rows: Bools) -> float:
        return float(np.average(odds[rows] > 0, weights=weights[rows]))

    start, earliest, latest, end = onset(times, odds, weights, alpha=alpha)
    rate, after = foreign((times >= start) & (times <= end)), times > end
    # Had it gone on, this many of the later rows would look foreign.
    ended = rate * weights[after].sum() - 2 * weights @ (after & (odds > 0)) > 8
    edges = np.unique(np.quantile(times, np.linspace(0, 1, _STRETCHES + 1)[1:], method="lower"))
    stretches = [
        Stretch(time=np.median(times[own]), rows=round(weights[own].sum()), foreign=foreign(own))
        for own in np.searchsorted(edges, times) == np.arange(len(edges))[:, None]
    ]
    details = OnsetDetails(
        start=moment(start),
        earliest=moment(earliest),
        latest=moment(latest),
        end=moment(end) if ended else None,
        from_the_first_row=float(times.min()) in (start, earliest),
        first=times.min(),
        last=times.max(),
        stretches=stretches,
        untimed=1 - weights.sum() / responses.weights.sum(),
    )
    n, bounds = round(weights.sum()), (earliest, latest)
    yield Finding(
        id="onset", value=start, n=n, interval=bounds, alpha=alpha, details=details.dump()
    )
