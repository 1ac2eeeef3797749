"""Which rows are suspect, and when the change began."""

from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.identity.scored import Arrays, Scored
from trueplumb.identity.signs import Name
from trueplumb.identity.windows import moment
from trueplumb.phrases import counted, percent, sureness
from trueplumb.stats.arrays import Floats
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


def suspects_finding(scored: Scored, sign: Name, scope: dict[str, str]) -> Finding | None:
    """List the most suspect rows, beside how often the route's own reference looks as bad."""
    facts, responses = scored.facts, scored.arrays.responses
    if not (rows := suspect_rows(scored.arrays, sign)):
        return None
    odds, own = log_odds(scored.arrays, sign), scored.arrays.references.samples()[0]
    style, listing = scored.arrays.style, []
    for row in rows:
        like = None
        if sign == "candidates":
            like = facts.rivals[int(responses.odds[row].argmax())]
            usual = float(own.weights @ (own.values.max(axis=1) >= odds[row]) / own.size)
        elif sign == "repeats":
            usual = 1 - float(responses.base[row])
        else:
            usual = float((style.scores[style.rows < 0] >= style.scores[style.rows == row]).mean())
        listing.append(
            {
                "line": int(responses.lines[row]),
                "item": facts.items[responses.items[row]],
                "like": like,
                "log_odds": float(odds[row]),
                "in_reference": usual,
                "excerpt": facts.excerpts.get(row, ""),
            }
        )
    text = (
        f"The {counted(len(rows), 'row')} that look least like the route. A single row proves "
        "nothing: beside each is the share of the reference that looks as foreign."
    )
    details = {"rows": listing, "unit": facts.origin.unit}
    return Finding(id="suspects", scope=scope, n=len(rows), text=text, details=details)


def onset_finding(
    scored: Scored, sign: Name, rival: int | None, scope: dict[str, str], alpha: float
) -> Finding | None:
    """Say when the foreign responses began, if the rows carry times."""
    responses, odds = scored.arrays.responses, log_odds(scored.arrays, sign, rival)
    timed = ~np.isnan(odds + responses.times)
    times, odds, weights = responses.times[timed], odds[timed], responses.weights[timed]
    if len(np.unique(times)) < 2:
        return None
    found = onset(times, odds, weights, alpha=alpha)
    start, earliest, latest, end = map(moment, found)
    at_once = bool(found.start == times.min() or found.earliest == times.min())
    text = (
        f"The change may be as old as the first row, {earliest}, and had begun by {latest}."
        if at_once
        else f"The change began about {start}: between {earliest} and {latest}, {sureness(alpha)}."
    )
    if earliest == latest:
        text = f"The change is there from the first row, {earliest}."
    inside, after = (times >= found.start) & (times <= found.end), times > found.end
    rate = float(np.average(odds[inside] > 0, weights=weights[inside]))
    # Had it gone on, this many of the later rows would look foreign.
    ended = bool(
        after.any() and (rate * weights[after].sum() - 2 * weights @ (after & (odds > 0))) > 8
    )
    if ended:
        text += f" It seems to have ended about {end}."
    if (untimed := 1 - weights.sum() / responses.weights.sum()) > 0.005:
        text += f" This leaves out {percent(untimed)} of the rows."
    return Finding(
        id="onset",
        scope=scope,
        value=found.start,
        n=round(weights.sum()),
        interval=(found.earliest, found.latest),
        alpha=alpha,
        text=text,
        details={
            "start": start,
            "earliest": earliest,
            "latest": latest,
            "end": end if ended else None,
            "from_the_first_row": at_once,
            "first": float(times.min()),
            "last": float(times.max()),
            "stretches": _stretches(times, odds, weights),
        },
    )


def _stretches(times: Floats, odds: Floats, weights: Floats) -> list[dict[str, Any]]:
    """Cut the rows into stretches of time, each with the share of its rows that look foreign."""
    edges = np.unique(np.quantile(times, np.linspace(0, 1, _STRETCHES + 1)[1:], method="lower"))
    at = np.searchsorted(edges, times)
    return [
        {
            "time": float(np.median(times[own])),
            "rows": round(weights[own].sum()),
            "foreign": float(np.average(odds[own] > 0, weights=weights[own])),
        }
        for own in (at == number for number in range(len(edges)))
    ]
