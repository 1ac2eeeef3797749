"""Acting only on sure answers: the risk-coverage curve, a guaranteed cut, and a cut checked."""

from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict
from trueplumb.measures.scope import Scope
from trueplumb.measures.verdicts import FRESH_ROWS
from trueplumb.phrases import (
    counted,
    exact_percent,
    figure,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.stats.planning import round_up, rows_to_settle
from trueplumb.stats.threshold import Certifier

_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2)
_BAND = 0.025


def aurc(scope: Scope) -> Finding:
    """Return the area under the risk-coverage curve, the curve, and the coverage at some risks."""
    ranking = scope.ranking
    area, counts = ranking.aurc(scope.design_effect), ranking.curve_counts()
    details = {
        "against": "chance",
        "p05": area.chance_p05,
        "flawless": area.flawless,
        "curve": {
            "coverage": (counts / scope.n).tolist(),
            "risk": (ranking.errors(counts) / counts).tolist(),
            "band": [list(ranking.error_bounds(k, alpha=_BAND)) for k in counts.tolist()],
            "stated": ranking.stated_error(counts).clip(0).tolist(),
        },
        "coverage_at_risk": [
            {"risk": risk, "coverage": rows / scope.n, "cut": ranking.cut(rows) if rows else None}
            for risk, rows in zip(_RISKS, ranking.hindsight(_RISKS), strict=True)
        ],
    }
    text = (
        f"AURC, the mean error over all coverages, is {figure(area.value)}. A random order scores "
        f"{figure(area.chance.mean)}, and down to {figure(area.chance_p05)}; a flawless one "
        f"{figure(area.flawless)}."
    )
    return scope.finding("aurc", text, area.chance, value=area.value, details=details)


def threshold(scope: Scope, max_error: float, share: float = 1.0) -> Finding:
    """Return the cut that automates the most rows within `max_error`, or what can be promised.

    The rows of the scope are this share of the user's, and the others fitted the map.
    """
    ranking, alpha = scope.ranking, scope.settings.alpha
    certifier, limit = Certifier(ranking, alpha), exact_percent(max_error)
    promise = certifier.promise(max_error)
    details: dict[str, Any] = {
        "max_error": max_error,
        "hindsight_coverage": ranking.hindsight([max_error])[0] / scope.n,
        "lowest_error": None,
    } | _acting(scope, promise.rows if promise else 0)
    if promise is not None:
        cut = ranking.cut(promise.rows)
        lead = (
            f"Act where {cut_in_words(scope, cut)}: that automates "
            f"{percent(details['coverage'])} of rows and errs on at most {limit} of them."
        )
        apart = f", by the {counted(scope.n, 'row')} that did not fit the map" if share < 1 else ""
        rest = f"This holds {sureness(alpha)}{apart}. {_observed(details)}"
        return _ruling(scope, "HOLDS", lead, rest + _too_lax(scope, max_error), details, value=cut)
    apart = " that did not fit the map" if share < 1 else ""
    lead = f"On {counted(scope.n, 'row')}{apart}, no cut can promise at most {limit} error."
    sentences = ["This is not a pass."]
    if (lowest := certifier.lowest_promise(above=max_error)) is not None:
        cut, part = ranking.cut(lowest.rows), lowest.rows / scope.n
        details |= {"lowest_error": lowest.max_error, "lowest_cut": cut, "lowest_coverage": part}
        sentences.append(
            f"The lowest error that they can promise is {exact_percent(lowest.max_error)}, on "
            f"the surest {percent(part)} of rows."
        )
    needed = certifier.rows_needed(max_error)
    needed = needed and round_up(needed / share)
    sentences.append(
        "More rows are unlikely to help: nothing here suggests that any cut errs so seldom."
        if needed is None
        else f"About {needed:,} rows{scope.in_groups} would do for {limit}, if these are typical."
    )
    return _ruling(scope, "INCONCLUSIVE", lead, " ".join(sentences), details, rows_needed=needed)


def checked_threshold(
    scope: Scope, cut: float | None, max_error: float, caution: str | None, *, promised: bool
) -> Finding:
    """Rule on a policy's cut, against the limit that it `promised` or else another."""
    ranking, alpha, limit = scope.ranking, scope.settings.alpha, exact_percent(max_error)
    claim = f"{'its promise' if promised else 'the limit'} of at most {limit} error"
    rows = 0 if cut is None else ranking.at_or_above(cut)
    details = {"max_error": max_error, "of_policy": True} | _acting(scope, rows)
    if cut is None or not rows:
        lead = f"The policy acts on none of these rows, so they cannot test {claim}."
        return _ruling(scope, "INCONCLUSIVE", lead, "This is not a pass.", details, value=cut)
    low, high = details["error_bounds"] = list(ranking.error_bounds(rows, alpha=alpha))
    rest = f"{caution} " if caution else ""
    rest += (
        f"It acts where {cut_in_words(scope, cut)}, which is {percent(details['coverage'])} of "
        f"rows. {_observed(details)} Its true error is {percent_bound(low, up=False)} to "
        f"{percent_bound(high, up=True)}, each end {sureness(alpha)}."
    )
    if scope.reused and low <= max_error:
        lead = f"Rows that made the policy cannot show that it keeps {claim}. This is not a pass."
        return _ruling(scope, "INCONCLUSIVE", lead, f"{rest} {FRESH_ROWS}", details, value=cut)
    if high <= max_error:
        lead = f"The policy keeps {claim}."
        return _ruling(scope, "HOLDS", lead, rest, details, value=cut)
    if low > max_error:
        lead = f"The policy breaks {claim}."
        return _ruling(
            scope, "FAILS", lead, f"{rest} Set a new cut on rows like these.", details, value=cut
        )
    lead = f"These rows cannot tell whether the policy keeps {claim}. This is not a pass."
    needed = rows_to_settle(details["observed_error"], max_error, rows, alpha=alpha)
    needed = round_up(needed * scope.design_effect * scope.n / rows)
    rest += f" About {needed:,} rows would settle it."
    return _ruling(scope, "INCONCLUSIVE", lead, rest, details, value=cut, rows_needed=needed)


def cut_in_words(scope: Scope, cut: float) -> str:
    """Say which rows a cut acts on."""
    whose = "the stated P(yes) or P(no)" if scope.yes_no else "the stated confidence"
    whose = "the answer's probability after the map" if scope.mapped else whose
    return f"{whose} is {np.format_float_positional(cut, trim='-')} or more"


def _too_lax(scope: Scope, max_error: float) -> str:
    classes, gold = scope.rows.names(scope.rows.gold)
    if len(classes) < 2 or gold.min() < 0:
        return ""
    rows = np.bincount(gold)
    if (blind := 1 - rows.max() / scope.n) > max_error:
        return ""
    return (
        f" Beware: always answering {quoted(classes[rows.argmax()])} errs on only "
        f"{percent(blind)}, so this limit asks little. A cost matrix weighs the rare mistakes."
    )


def _acting(scope: Scope, rows: int) -> dict[str, Any]:
    errors, all_errors = scope.ranking.errors(np.array([rows, scope.n])).tolist()
    return {
        "after_map": scope.mapped,
        "coverage": rows / scope.n,
        "automated": rows,
        "errors": errors,
        "observed_error": errors / rows if rows else None,
        "error_without_cut": all_errors / scope.n,
    }


def _observed(details: dict[str, Any]) -> str:
    return (
        f"Here it errs on {details['errors']:,} of {details['automated']:,} "
        f"({percent(details['observed_error'])}); acting on every row errs on "
        f"{percent(details['error_without_cut'])}."
    )


def _ruling(
    scope: Scope, verdict: Verdict, lead: str, rest: str, details: dict[str, Any], **fields: Any
) -> Finding:
    return scope.finding(
        "threshold",
        f"{lead} {rest}",
        verdict=verdict,
        alpha=scope.settings.alpha,
        gates=True,
        details=details | {"lead": lead},
        **fields,
    )
