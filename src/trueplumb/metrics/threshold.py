"""Acting only on sure answers: the risk-coverage curve, a guaranteed cut, and a cut checked."""

from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.claim import FRESH_ROWS
from trueplumb.metrics.next_step import FILL_IN
from trueplumb.metrics.policy import Rule
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.metrics.sections.claim import unscored_rows
from trueplumb.phrases import (
    counted,
    exact_percent,
    figure,
    listed,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.sliced_threshold import SlicedCertifier, is_left_alone
from trueplumb.stats.decisions.threshold import Certifier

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

    The promise is for each slice too. The rows of the scope are this share of the user's, and the
    others fitted the map.
    """
    ranking, alpha, limit = scope.ranking, scope.settings.alpha, exact_percent(max_error)
    certifier, unseen = _certifier(scope), scope.slices_unseen()
    promise = None if unseen else certifier.promise(max_error)
    details: dict[str, Any] = {
        "max_error": max_error,
        "hindsight_coverage": ranking.hindsight([max_error])[0] / scope.n,
        "lowest_error": None,
    } | _acting(scope, promise.rows if promise else 0)
    unscored, apart = unscored_rows(int(certifier.unscored.sum())), " that did not fit the map"
    if promise is not None:
        cut = ranking.cut(promise.rows)
        lead = (
            f"Act where {cut_in_words(scope, cut)}: that automates "
            f"{percent(details['coverage'])} of rows and errs on at most {limit} of them"
            f"{_in_each_slice(scope)}."
        )
        by_rows = f", by the {counted(scope.n, 'row')}{apart}" if share < 1 else ""
        sentences = [f"This holds {sureness(alpha)}{by_rows}.", _observed(details)]
        sentences += [*_left_alone(details), *unscored, *_too_lax(scope, max_error)]
        return _ruling(scope, "HOLDS", lead, sentences, details, value=cut)
    lead = (
        f"On {counted(scope.n, 'row')}{apart if share < 1 else ''}, no cut can promise at most "
        f"{limit} error{_in_each_slice(scope)}."
    )
    sentences = ["This is not a pass.", *unseen, *unscored]
    if unseen:
        return _ruling(scope, "INCONCLUSIVE", lead, sentences, details, unseen=unseen)
    if isinstance(certifier, SlicedCertifier):
        at, rows = certifier.weakest(max_error)
        own = certifier.slices[at].ranking
        if not is_left_alone(own.units, 1.0, max_error, alpha):
            sentences.append(
                f"{_where(scope.slices[at])}, {counted(own.n, 'row')} can promise nothing, "
                "whatever the cut. Add rows to that slice, or merge it with another."
            )
            return _ruling(scope, "INCONCLUSIVE", lead, sentences, details)
        sentences.append(
            f"{_where(scope.slices[at])}, the likeliest cut acts on {rows:,} of "
            f"{counted(own.n, 'row')} and errs on {own.errors(np.array([rows]))[0]:,}."
        )
    if (lowest := certifier.lowest_promise(above=max_error)) is not None:
        cut, part = ranking.cut(lowest.rows), lowest.rows / scope.n
        details |= {"lowest_error": lowest.max_error, "lowest_cut": cut, "lowest_coverage": part}
        sentences.append(
            f"The lowest error that they can promise is {exact_percent(lowest.max_error)}, on "
            f"the surest {percent(part)} of rows."
        )
    if needed := certifier.rows_needed(max_error):
        needed = round_up(needed / share)
        sentences.append(
            f"About {needed:,} rows{scope.in_groups} would do for {limit}, if these are typical."
        )
    elif unscored:
        sentences.append(FILL_IN)
    else:
        sentences.append(
            "More rows are unlikely to help: nothing here suggests that any cut errs so seldom."
        )
    return _ruling(scope, "INCONCLUSIVE", lead, sentences, details, rows_needed=needed)


def _certifier(scope: Scope) -> Certifier:
    whole = scope.ranking, scope.settings.alpha, scope.unscored()
    slices = [
        Certifier(scope.ranking_of(part), scope.settings.alpha, scope.unscored(part))
        for part in scope.slices
        if part.rows.size
    ]
    return SlicedCertifier(*whole, slices=slices) if slices else Certifier(*whole)


class _Check(NamedTuple):
    """A cut's test on one slice, or on all the rows."""

    part: Slice | None
    rows: int
    errors: int
    holds: bool
    fails: bool


def checked_threshold(scope: Scope, rule: Rule, max_error: float, caution: str | None) -> Finding:
    """Rule on a policy's cut, against the limit that it promised or else another."""
    cut, promised = rule["threshold"], max_error == rule["max_error"]
    ranking, alpha, limit = scope.ranking, scope.settings.alpha, exact_percent(max_error)
    claim = f"{'its promise' if promised else 'the limit'} of at most {limit} error"
    claim += _in_each_slice(scope)
    rows = 0 if cut is None else ranking.at_or_above(cut)
    details = {"max_error": max_error, "of_policy": True} | _acting(scope, rows)
    if cut is None or not rows:
        lead = f"The policy acts on none of these rows, so they cannot test {claim}."
        return _ruling(scope, "INCONCLUSIVE", lead, ["This is not a pass."], details, value=cut)
    unscored = scope.unscored()
    low, high = details["error_bounds"] = list(ranking.error_bounds(rows, unscored, alpha=alpha))
    sentences = [
        *([caution] if caution else []),
        f"It acts where {cut_in_words(scope, cut)}, which is {percent(details['coverage'])} of "
        f"rows. {_observed(details)} Its true error is {percent_bound(low, up=False)} to "
        f"{percent_bound(high, up=True)}, each end {sureness(alpha)}.",
        *unscored_rows(int(unscored.sum())),
    ]
    parts = [None, *(part for part in scope.slices if part.rows.size)]
    checks = [_check(scope, part, cut, max_error, len(parts)) for part in parts]
    unseen = scope.slices_unseen() + (("These rows made the policy.",) if scope.reused else ())
    if unsliced := set(rule.get("by", ())) - {part.by for part in scope.slices}:
        unseen += (f"Its promise is for each slice, so add --by {listed(sorted(unsliced))}.",)
    verdict = verdict_of(
        holds=all(c.holds for c in checks), fails=any(c.fails for c in checks), unseen=unseen
    )
    worst = max(checks, key=lambda c: (c.fails, not c.holds, c.errors / max(c.rows, 1)))
    if worst.part is not None and not worst.holds:
        sentences.append(f"{_where(worst.part)}, it errs on {worst.errors:,} of {worst.rows:,}.")
    needed = None
    if verdict == "HOLDS":
        lead = f"The policy keeps {claim}."
        sentences += _left_alone(details)
    elif verdict == "FAILS":
        lead = f"The policy breaks {claim}."
        sentences.append("Set a new cut on rows like these.")
    elif scope.reused:
        lead = f"Rows that made the policy cannot show that it keeps {claim}. This is not a pass."
        sentences.append(FRESH_ROWS)
    else:
        lead = f"These rows cannot tell whether the policy keeps {claim}. This is not a pass."
        sentences += unseen
        if unscored.size:
            sentences.append(FILL_IN)
        elif not unseen:
            acted = max(worst.rows, 1)
            more = rows_to_settle(worst.errors / acted, max_error, acted, alpha=alpha) / acted
            needed = round_up(more * scope.design_effect * scope.n)
            sentences.append(f"About {needed:,} rows would settle it.")
    fields = {"value": cut, "rows_needed": needed, "unseen": unseen}
    return _ruling(scope, verdict, lead, sentences, details, **fields)


def _check(scope: Scope, part: Slice | None, cut: float, max_error: float, tests: int) -> _Check:
    """Any of the tests can fail the policy, so they share alpha for that. All must pass it."""
    ranking, alpha = scope.ranking if part is None else scope.ranking_of(part), scope.settings.alpha
    unscored = scope.unscored(part)
    if not (rows := ranking.at_or_above(cut)):
        coverage = scope.ranking.at_or_above(cut) / scope.n
        alone = is_left_alone(ranking.units, coverage, max_error, alpha) and not unscored.size
        return _Check(part, 0, 0, holds=bool(alone), fails=False)
    return _Check(
        part,
        rows,
        int(ranking.errors(np.array([rows]))[0]),
        holds=ranking.error_bounds(rows, unscored, alpha=alpha)[1] <= max_error,
        fails=ranking.error_bounds(rows, unscored, alpha=alpha / tests)[0] > max_error,
    )


def _where(part: Slice) -> str:
    return f"Where {part.by} is {quoted(part.name)}"


def _in_each_slice(scope: Scope) -> str:
    columns = dict.fromkeys(part.by for part in scope.slices)
    return f" in every slice by {listed(columns)}" if columns else ""


def _left_alone(details: dict[str, Any]) -> list[str]:
    idle = [s for s in details.get("slices", []) if not s["automated"]]
    where = listed(f"{s['by']} is {quoted(s['slice'])}" for s in idle)
    return [f"It acts on no row where {where}."] if idle else []


def cut_in_words(scope: Scope, cut: float) -> str:
    """Say which rows a cut acts on."""
    whose = "the stated P(yes) or P(no)" if scope.yes_no else "the stated confidence"
    whose = "the answer's probability after the map" if scope.mapped else whose
    return f"{whose} is {np.format_float_positional(cut, trim='-')} or more"


def _too_lax(scope: Scope, max_error: float) -> list[str]:
    classes, gold = scope.rows.names(scope.rows.gold)
    if len(classes) < 2 or gold.min() < 0:
        return []
    rows = np.bincount(gold)
    if (blind := 1 - rows.max() / scope.n) > max_error:
        return []
    return [
        f"Beware: always answering {quoted(classes[rows.argmax()])} errs on only "
        f"{percent(blind)}, so this limit asks little. A cost matrix weighs the rare mistakes."
    ]


def _acting(scope: Scope, rows: int) -> dict[str, Any]:
    errors, all_errors = scope.ranking.errors(np.array([rows, scope.n])).tolist()
    details: dict[str, Any] = {
        "after_map": scope.mapped,
        "coverage": rows / scope.n,
        "automated": rows,
        "errors": errors,
        "observed_error": errors / rows if rows else None,
        "error_without_cut": all_errors / scope.n,
    }
    if scope.slices and rows:
        acted = scope.confidence >= scope.ranking.answers.probability[-rows]
        wrong = acted & ~scope.rows.correct
        details["slices"] = [
            {
                "by": part.by,
                "slice": part.name,
                "automated": int(acted[part.rows].sum()),
                "errors": int(wrong[part.rows].sum()),
            }
            for part in scope.slices
        ]
    return details


def _observed(details: dict[str, Any]) -> str:
    return (
        f"Here it errs on {details['errors']:,} of {details['automated']:,} "
        f"({percent(details['observed_error'])}); acting on every row errs on "
        f"{percent(details['error_without_cut'])}."
    )


def _ruling(
    scope: Scope,
    verdict: Verdict,
    lead: str,
    rest: list[str],
    details: dict[str, Any],
    **fields: Any,
) -> Finding:
    return scope.finding(
        "threshold",
        " ".join([lead, *rest]),
        verdict=verdict,
        alpha=scope.settings.alpha,
        gates=True,
        details=details | {"lead": lead},
        **fields,
    )
