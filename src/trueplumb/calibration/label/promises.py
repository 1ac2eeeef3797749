"""The thresholds that a labelling loop has found, and the policy that keeps them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.policy import rule_finding
from trueplumb.calibration.findings.policy import PolicyDetails
from trueplumb.calibration.findings.promises import Band, Flagged, RateDetails
from trueplumb.calibration.findings.threshold import ThresholdDetails
from trueplumb.calibration.label.findings import History, SearchDetails
from trueplumb.calibration.label.history import lost_in
from trueplumb.calibration.label.loop import Loop
from trueplumb.evidence.findings import Details, Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.sequential.search import Search


class _Sample(NamedTuple):
    """The labelled rows that were drawn: their places among the predictions, outcomes, weights."""

    at: Ints
    came: Bools
    weight: Floats

    def share(self, marked: Bools, among: Bools) -> float | None:
        """Return the weighted share of some rows that is marked, if there are any."""
        return float(np.average(marked[among], weights=self.weight[among])) if among.any() else None


class _Found(NamedTuple):
    """A search's threshold, if it has one, and how it stands."""

    threshold: float | None
    details: SearchDetails


def promise_findings(loop: Loop, weights: dict[int, float]) -> list[Finding]:
    """Return a finding for each promise that was asked for, and then the policy."""
    if not (searches := loop.claims.searches):
        return []
    rows = [row for row, label in loop.labels.items() if weights[row] and label.came is not None]
    came = np.array([loop.labels[row].came for row in rows], bool)
    sample = _Sample(loop.pool.index[rows], came, np.array([weights[row] for row in rows]))
    found = {id_: own for ids, s in searches.items() for own in [_found(loop, s)] for id_ in ids}
    findings = [_threshold(loop, sample, found["threshold"])] if "threshold" in found else []
    findings += _rates(loop, sample, found)
    return [*findings, _policy(loop, findings)]


def _found(loop: Loop, search: Search) -> _Found:
    progress, history = search.progress(loop.marks), dict[int, float]()
    labels = 0
    for step, read in progress.passed.items():
        # A step rests on the one before, unless it has a level of its own.
        labels = max(int(loop.when[read].max()), labels if step - 1 in progress.passed else 0)
        history = {at: share for at, share in history.items() if at < labels}
        history[labels] = float(search.shares[step])
    shares, best = [*history.values()], progress.best
    details = SearchDetails(
        history=History(labels=[*history], low=shares, high=shares),
        may_improve=search.front(loop.marks, loop.guess(search)) is not None,
        lost=lost_in(loop, np.unique(progress.passed[best])) if progress.passed else 0,
    )
    is_kept = progress.passed and not loop.claims.empty
    return _Found(float(search.thresholds[best]) if is_kept else None, details)


def _finding(loop: Loop, id_: str, details: Details, found: _Found, n: int) -> Finding:
    unseen = ("empty",) if loop.claims.empty else ()
    verdict = verdict_of(holds=found.threshold is not None, fails=False, unseen=unseen)
    fields: dict[str, Any] = {
        "value": found.threshold,
        "n": n,
        "verdict": verdict,
        "unseen": unseen,
    }
    finding = loop.claims.scope.finding(id_, details, gates=True, **fields)
    return finding.model_copy(update={"details": finding.details | found.details.dump()})


def _shared(loop: Loop) -> dict[str, Any]:
    scope = loop.claims.scope
    return {
        "after_map": False,
        "by": scope.slice_columns,
        "empty": loop.claims.empty,
        "unscored": scope.unscored_rows(),
        "weighted": True,
    }


def _right(loop: Loop, at: Ints, came: Bools) -> Bools:
    return came == (loop.pool.rows.predicted[at] == 1) if loop.pool.yes_no else came


def _reaching(scores: Floats, threshold: float | None) -> Bools:
    return scores >= (np.inf if threshold is None else threshold)


def _threshold(loop: Loop, sample: _Sample, found: _Found) -> Finding:
    reached, wrong = (
        _reaching(loop.claims.scope.confidence, found.threshold),
        ~_right(loop, *sample[:2]),
    )
    acted = reached[sample.at]
    details = ThresholdDetails(
        max_error=loop.settings.max_error or 0.0,
        coverage=reached.mean(),
        automated=acted.sum(),
        errors=wrong[acted].sum(),
        observed_error=sample.share(wrong, acted),
        error_without_cut=sample.share(wrong, np.ones_like(acted)) or 0.0,
        **_shared(loop),
    )
    return _finding(loop, "threshold", details, found, acted.size)


def _rates(loop: Loop, sample: _Sample, found: dict[str, _Found]) -> Iterator[Finding]:
    """With no promise on one side, or room between the two, one threshold does for both."""
    limits, scope, yes = loop.claims.limits, loop.claims.scope, sample.came
    if not limits:
        return
    upper = [found[rate].threshold for rate in limits if rate != "recall"]
    allow = found["recall"].threshold if "recall" in limits else upper[0]
    block = upper[0] if upper else allow
    allow = allow if allow is None or block is None else min(allow, block)
    reviewed = np.mean(_reaching(scope.stated, allow or 0.0) & ~_reaching(scope.stated, block))
    for rate, limit in limits.items():
        reached = _reaching(scope.stated, found[rate].threshold)
        flagged = reached[sample.at]
        details = RateDetails(
            limit=limit,
            together=limits,
            positive=scope.rows.option_sets[0][1] if scope.shares_options else None,
            yes_rows=yes.sum(),
            no_rows=(~yes).sum(),
            base_rate=sample.share(yes, np.ones_like(yes)),
            band=Band(allow=allow, block=block, reviewed=float(reviewed)),
            flagged=None
            if found[rate].threshold is None
            else Flagged(
                rows=flagged.sum(),
                yes=yes[flagged].sum(),
                share=reached.mean(),
                precision=sample.share(yes, flagged),
                recall=sample.share(flagged, yes),
                fpr=sample.share(flagged, ~yes),
            ),
            grouped=scope.group is not None,
            **_shared(loop),
        )
        yield _finding(loop, rate, details, found[rate], yes.size)


def _policy(loop: Loop, findings: list[Finding]) -> Finding:
    """The rule knows the labelled rows, so that they cannot pass its check."""
    whole, labels = loop.claims.scope, loop.labels
    rows = [row for row in sorted(labels) if loop.pool.index[row] != UNKNOWN]
    at = loop.pool.index[rows] if rows else np.zeros(1, np.int64)
    came = np.array([bool(labels[row].came) for row in rows] or [False])
    taken = replace(whole.rows.take(at), correct=_right(loop, at, came), unscored=None)
    finding = rule_finding(replace(whole, rows=taken), findings, Goals(), after_map=False)
    rule = PolicyDetails.of(finding).rule | {"grid": whole.grid, "rows": len(rows)}
    rule |= {"by": by} if (by := _shared(loop)["by"]) else {}
    return whole.finding("policy", PolicyDetails(rule=rule), n=len(rows))
