"""Multi-label rows: each label as a yes/no question, and a verdict on all of them together.

Each label is tested at alpha over their number, so all that is said of them is true together,
however they depend on one another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.traffic import Traffic
from trueplumb.calibration.findings.labels import ALL_LABELS, LABEL, LabelsDetails
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT
from trueplumb.predictions.multilabel.rows import for_label, labels_of
from trueplumb.predictions.rows import Predictions
from trueplumb.spelling import named

_Models = Mapping[str, Predictions]
# The plot of ECE must show the bound that the verdict rests on.
_OF_THE_VERDICT = ("calibration", "ece")


class Measure(Protocol):
    """Gives the findings of rows that have one true label each."""

    def __call__(
        self,
        models: _Models,
        settings: MeasureSettings,
        goals: Goals,
        traffic: Traffic | None = None,
        *,
        label: str,
    ) -> list[Finding]:
        """Measure one label's question."""


def are_multi_label(models: _Models) -> bool:
    """Say whether the rows may have several true labels each."""
    return any(map(labels_of, models.values()))


def labelled(scope: Scope, label: str | None) -> Scope:
    """Return a scope that names its label, if it has one."""
    return scope if label is None else replace(scope, labels=scope.labels | {LABEL: label})


def every_scope(models: _Models, settings: MeasureSettings) -> Iterator[Scope]:
    """Yield the scopes of any rows, in the order of their findings."""
    parts = _questions(models) if are_multi_label(models) else [(None, models)]
    for label, sides in parts:
        yield from (
            labelled(s, label) for rows in sides.values() for s in scopes_of(rows, settings)
        )


def _questions(models: _Models) -> Iterator[tuple[str, _Models]]:
    """Yield each label that has a row to score, with the same rows of every model."""
    every = list(models.values())
    for label in labels_of(every[0]):
        sides = {name: for_label(rows, label, every) for name, rows in models.items()}
        if all(map(len, sides.values())):
            yield label, sides


def label_findings(
    models: _Models,
    settings: MeasureSettings,
    goals: Goals,
    traffic: Traffic | None,
    measure: Measure,
) -> list[Finding]:
    """Return the verdicts on all the labels, and then each label's own findings."""
    first = next(iter(models.values()))
    _require_fitting(first, goals)
    names = labels_of(first)
    corrected = replace(settings, alpha=settings.alpha / len(names))
    own: dict[str, list[Finding]] = {}
    for label, sides in _questions(models):
        seen = traffic and traffic._replace(rows=for_label(traffic.rows, label))
        found = measure(sides, corrected, goals, seen, label=label)
        own[label] = [f.model_copy(update={"scope": f.scope | {LABEL: label}}) for f in found]
    if not own:
        raise InputError("No label has a row with both its mark and its probability. Fill them in.")
    ruled = [rule[LABEL] for rule in (goals.policy or {}).get("rules", ()) if LABEL in rule]
    unmeasured = [label for label in dict.fromkeys([*names, *ruled]) if label not in own]
    if len(models) == 1 and not unmeasured:
        own = _settled_together(own, models, settings, goals, measure)
    findings = [finding for found in own.values() for finding in found]
    return [*_summaries(findings, unmeasured, settings), *findings]


def _require_fitting(rows: Predictions, goals: Goals) -> None:
    second = any(rows.column(name) is not None for name in (SECOND_ANSWER, SECOND_RIGHT))
    if second or goals.matrix is not None:
        raise UsageError(
            f"{named('escalate_to' if second else 'cost_matrix')} is about one question, and these "
            f"rows have one for each label. Choose one with {named('positive', 'LABEL')}."
        )


def _is_the_verdict(finding: Finding) -> bool:
    return finding.id == "calibration" and "slice" not in finding.scope


def _settled_together(
    own: dict[str, list[Finding]],
    models: _Models,
    settings: MeasureSettings,
    goals: Goals,
    measure: Measure,
) -> dict[str, list[Finding]]:
    """Pass the labels if every one of them holds at the whole alpha.

    One dishonest label then passes with a chance of alpha at most, so "all hold" needs no
    correction (an intersection-union test; Berger, 1982).
    """
    verdicts = {label: next(filter(_is_the_verdict, found)) for label, found in own.items()}
    if worst_of(finding.verdict for finding in verdicts.values()) != "INCONCLUSIVE":
        return own
    settled, (name, rows) = dict(own), next(iter(models.items()))
    for label in _by_verdict(list(verdicts.values()), "INCONCLUSIVE"):
        sides = {name: for_label(rows, label)}
        again = measure(sides, settings, Goals(policy=goals.policy), label=label)
        whole = {f.id: f for f in again if f.id in _OF_THE_VERDICT and "slice" not in f.scope}
        if whole["calibration"].verdict != "HOLDS":
            return own
        settled[label] = [f if "slice" in f.scope else whole.get(f.id, f) for f in own[label]]
    return settled


def _by_verdict(findings: Sequence[Finding], verdict: str) -> list[str]:
    """Name the labels that have a verdict. Those of calibration come from the worst."""
    having = [finding for finding in findings if finding.verdict == verdict]
    if having and having[0].id == "calibration":
        end = 0 if verdict == "FAILS" else 1
        having.sort(key=lambda f: (-(f.rows_needed or 0), -(f.interval or (0, 0))[end]))
    return [finding.scope[LABEL] for finding in having]


def _summaries(
    findings: Sequence[Finding], unmeasured: list[str], settings: MeasureSettings
) -> Iterator[Finding]:
    """Rule on each claim for all the labels. Coming first, it is what a report gives by its id."""
    claims: dict[tuple[str, tuple[tuple[str, str], ...]], list[Finding]] = {}
    for finding in findings:
        if (
            finding.verdict
            and "slice" not in finding.scope
            and (finding.gates or _is_the_verdict(finding))
        ):
            scope = tuple((k, v) for k, v in finding.scope.items() if k not in (LABEL, "type"))
            claims.setdefault((finding.id, scope), []).append(finding)
    unseen = ("unmeasured",) if unmeasured else ()
    for (id_, scope), each in claims.items():
        verdict = worst_of((finding.verdict for finding in each), unseen)
        details = LabelsDetails(
            failing=_by_verdict(each, "FAILS"),
            undecided=_by_verdict(each, "INCONCLUSIVE"),
            holding=_by_verdict(each, "HOLDS"),
            unmeasured=unmeasured,
        )
        needed = [finding.rows_needed for finding in each if finding.verdict == "INCONCLUSIVE"]
        settles = verdict == "INCONCLUSIVE" and not unseen and None not in needed
        largest = max(each, key=lambda finding: finding.value or 0)
        is_ece = id_ == "calibration"
        yield Finding(
            id=id_,
            scope=dict(scope) | {ALL_LABELS: "all"},
            n=max(finding.n for finding in each),
            value=largest.value if is_ece else None,
            floor=largest.floor if is_ece else None,
            verdict=verdict,
            alpha=settings.alpha,
            gates=any(finding.gates for finding in each),
            rows_needed=max(filter(None, needed)) if settles else None,
            unseen=unseen,
            details=details.dump(),
        )
