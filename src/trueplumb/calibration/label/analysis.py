"""A labelling loop's findings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trueplumb.calibration.findings.slices import SlicesDetails
from trueplumb.calibration.label.claims import Part
from trueplumb.calibration.label.findings import (
    HonestyDetails,
    LoopDetails,
    RareOutcome,
    ShareDetails,
)
from trueplumb.calibration.label.history import history_of, lost_in
from trueplumb.calibration.label.loop import Loop
from trueplumb.calibration.label.promises import promise_findings
from trueplumb.evidence.findings import Details, Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.sequential.honesty import Honesty, Ruling
from trueplumb.stats.sequential.rates import SHARES, Validation
from trueplumb.stats.sequential.streams import YES


def loop_findings(loop: Loop) -> list[Finding]:
    """Return the verdicts, any thresholds with their policy, and how the labelling stands."""
    findings: list[Finding] = []
    for at, (part, claim) in enumerate(zip(loop.claims.parts, loop.claims.verdicts, strict=True)):
        if isinstance(claim, Honesty):
            findings.append(_calibration(loop, part, claim, loop.ruling(at)))
        else:
            findings += _validation(loop, part, claim, loop.ruling(at))
    weights = loop.weights()
    promises = promise_findings(loop, weights)
    return [*findings, *_slices(loop, findings), *promises, _standing(loop, weights)]


def _verdict(ruling: Ruling) -> Verdict:
    return verdict_of(holds=ruling.holds, fails=ruling.fails)


def _finding(loop: Loop, part: Part, id_: str, details: Details, **fields: Any) -> Finding:
    scope = loop.claims.scope
    return scope.finding(id_, details, scope=scope.labels | dict(part.name or {}), **fields)


def _ends(low: Floats, high: Floats) -> tuple[float, float]:
    """Bounds that have crossed, which is rare, leave the lower one."""
    return (float(low[-1]), float(max(low[-1], high[-1]))) if low.size else (0.0, 1.0)


def _calibration(loop: Loop, part: Part, claim: Honesty, ruling: Ruling) -> Finding:
    marks, returned = loop.marks, claim.stream.returned(loop.marks)
    bounds = np.array([claim.bounds(outcome, marks) for outcome in claim.binned])
    (low, high), n = bounds.max(axis=0), int(np.count_nonzero(marks[returned] <= YES))
    details = HonestyDetails(
        tolerance=claim.limits.tolerance,
        ece_interval=_ends(*bounds[0]),
        lean_interval=_ends(*bounds[1]) if len(bounds) > 1 else None,
        factor=claim.limits.factor if claim.counted else None,
        rare_outcomes=[
            RareOutcome(name=name, observed=observed, expected=expected, verdict=_verdict(own))
            for name, observed, expected, own in claim.rarities(marks)
        ],
        labels_if_perfect=round_up(claim.horizon),
        deferred=part.name is None and loop.is_deferred,
        history=history_of(loop, claim.stream, low, high),
        lost=lost_in(loop, returned),
    )
    value = max(claim.residuals(own, marks, returned).ece() for own in claim.binned) if n else None
    fields = {"value": value, "n": n, "interval": _ends(low, high), "verdict": _verdict(ruling)}
    return _finding(loop, part, "calibration", details, gates=True, **fields)


def _validation(loop: Loop, part: Part, claim: Validation, ruling: Ruling) -> Iterator[Finding]:
    returned, inside = claim.stream.returned(loop.marks), part.inside & loop.claims.is_scored
    details = ShareDetails(least=claim.least, lost=lost_in(loop, returned))
    n, verdict = int(np.count_nonzero(loop.marks[returned] <= YES)), _verdict(ruling)
    yield _finding(loop, part, "trust", details, n=n, verdict=verdict, gates=True)
    judged = float(np.average(claim.says[inside], weights=loop.claims.deck.size[inside]))
    for figure in (*SHARES, "true_rate"):
        value, rows, low, high = claim.share(figure, loop.marks)
        own = details.changed(history=history_of(loop, claim.stream, low, high))
        fields: dict[str, Any] = {"value": value, "n": rows, "interval": _ends(low, high)}
        if figure in SHARES:
            fields["verdict"] = _verdict(claim.ruling_on(figure, loop.marks))
        else:
            own = own.changed(judged_rate=judged)
        yield _finding(loop, part, figure, own, **fields)


def _slices(loop: Loop, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Rule on each column of slices."""
    scope, ruled = loop.claims.scope, [f for f in findings if f.gates and "by" in f.scope]
    for by in scope.slice_columns:
        own = [finding for finding in ruled if finding.scope["by"] == by]
        verdicts = [finding.verdict for finding in own]
        details = SlicesDetails(
            slices=len(own),
            holding=verdicts.count("HOLDS"),
            departing=0,
            family=len(ruled),
            empty=[name for name in loop.claims.empty if name.by == by],
        )
        unseen = ("empty",) if details.empty else ()
        yield scope.finding(
            "slices",
            details,
            scope=scope.labels | {"by": by},
            value=verdicts.count("FAILS"),
            n=sum(finding.n for finding in own),
            verdict=worst_of(verdicts, unseen),
            unseen=unseen,
            gates=True,
        )


def _standing(loop: Loop, weights: dict[int, float]) -> Finding:
    scope = loop.claims.scope
    details = LoopDetails(
        state=loop.state,
        brought=len(loop.brought & loop.labels.keys()),
        unused=sum(not weights[row] for row in loop.labels),
        skipped=len(loop.skipped),
        disputed=sum(label.came is None for label in loop.labels.values()),
        held=len(loop.held),
        unscored=scope.unscored_rows(),
        groups=None if scope.group is None else len(loop.claims.deck),
    )
    return Finding(id="labelling", value=len(loop.labels), n=scope.n, details=details.dump())
