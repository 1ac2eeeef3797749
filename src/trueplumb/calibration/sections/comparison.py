"""The differences between models, and whether a new one is no worse than the old."""

from collections.abc import Sequence

from trueplumb.calibration.findings.comparison import DifferenceDetails, Loss, NoWorseDetails
from trueplumb.calibration.sections.phrases import joined, scope_title
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.metrics.settings import FACTOR
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    figure,
    p_value,
    percent,
    percent_bound,
    points,
    quoted,
    short_name,
)
from trueplumb.report.sections import Heading, Paragraph, Plots, Section, Table

_NAMES = {"accuracy": "Accuracy", "ece": "ECE", "brier": "Brier", "nll": "NLL"}
_FACTORED = {"mistakes": "The share of mistakes", "nll": "NLL"}
_FIGURES_TOLD = 4


def _difference(finding: Finding) -> Finding:
    pair, scope = DifferenceDetails.of(finding), finding.scope
    write = percent if scope["figure"] == "accuracy" else figure
    is_partial = scope["figure"] == "nll" and pair.of_answer
    title = "NLL of the answer" if is_partial else _NAMES[scope["figure"]]
    ruling = f"{pair.better} is better" if pair.better else "these rows cannot tell which is better"
    text = (
        f"{title} is {write(pair.a)} for {scope['a']} and {write(pair.b)} for {scope['b']}: "
        f"{ruling} ({pair.test}, {p_value(finding.p_value or 0)} after Holm's correction)."
    )
    if pair.less_accurate:
        text += " But it is the less accurate, and this score of its answer alone can reward that."
    return finding.worded(text, title=title)


def _no_worse(finding: Finding) -> Finding:
    change, new, old = NoWorseDetails.of(finding), finding.scope["new"], finding.scope["old"]
    claim = f"{new} is no worse than {old}, to within {points(change.tolerance)}."
    lead = {
        "HOLDS": claim,
        "FAILS": f"{new} is worse than {old}.",
        "INCONCLUSIVE": f"{counted(finding.n, 'row')} cannot show that {claim} This is not a pass.",
    }[finding.verdict or "INCONCLUSIVE"]
    telling = [_loss(loss) for loss in change.figures if loss.verdict == finding.verdict]
    sentences = [lead, *finding.unseen, *telling[:_FIGURES_TOLD]]
    if change.unscored:
        sentences.append(
            f"For a pass, the {counted(change.unscored, 'row')} that either model has no "
            "prediction for must be taken as lost. Give each model the same rows."
        )
    elif finding.verdict == "INCONCLUSIVE" and not finding.unseen:
        sentences.append("More rows would settle it, or a wider tolerance if you can accept one.")
    return joined(finding, sentences)


def _loss(loss: Loss) -> str:
    is_share = loss.figure in ("accuracy", "mistakes")
    write = percent if is_share else figure
    said = f"{(_NAMES | _FACTORED)[loss.figure]} goes from {write(loss.old)} to {write(loss.new)}"
    if loss.figure in _FACTORED:
        shown = {"HOLDS": "", "FAILS": "not ", "INCONCLUSIVE": "not shown to be "}[loss.verdict]
        said += f", which is {shown}within a factor of {FACTOR:g}"
    else:
        up = loss.verdict != "FAILS"
        bound = max(loss.loss[up], 0)
        by = percent_bound(bound, up=up) if is_share else (at_most if up else at_least)(bound)
        said += f", and is worse by {'at most' if up else 'at least'} {by.replace('%', ' points')}"
    if "by" in loss.scope:
        return f"{said} where {loss.scope['by']} is {quoted(loss.scope['slice'])}."
    return f"{said}."


def table(findings: Sequence[Finding]) -> list[Table]:
    """Return the paired differences, if several models were measured."""
    differences = [f for f in findings if f.id == "difference"]
    if not differences:
        return []
    one_pair = len({(f.scope["a"], f.scope["b"]) for f in differences}) == 1
    rows = []
    for finding in differences:
        scope, pair = finding.scope, DifferenceDetails.of(finding)
        what = [scope_title(scope, findings), pair.title, None if one_pair else _pair(finding)]
        better = short_name(pair.better, 20) if pair.better else "cannot tell"
        low, high = finding.interval or (0.0, 0.0)
        form = "+z.2%" if scope["figure"] == "accuracy" else "+z.4f"
        rows.append(
            [
                ", ".join(filter(None, what)),
                f"{finding.value:{form}}",
                f"{low:{form}} to {high:{form}}",
                p_value(finding.p_value or 0).removeprefix("p = ").removeprefix("p "),
                f"{better}, but less accurate" if pair.less_accurate else better,
            ]
        )
    header = [_pair(differences[0]) if one_pair else "", "Here", "True value", "Holm's p", "Better"]
    return [Table(header, rows, numeric={1, 2, 3})]


def page(findings: Sequence[Finding]) -> list[Section]:
    """Return the differences, and the models' plots laid over one another."""
    if not (tables := table(findings)):
        return []
    sections: list[Section] = [
        Heading("Differences"),
        *tables,
        Paragraph(
            "Each is the first model's figure less the second's, on the rows that both answered. "
            "Accuracy is better higher, the others lower. The p-values are corrected for their "
            "number and the ranges are not. The figures answer different questions, so they are "
            "not combined."
        ),
    ]
    for type_ in dict.fromkeys(f.scope["type"] for f in findings if f.id == "difference"):
        eces, aurcs = (
            {f.scope["model"]: f for f in findings if f.id == id_ and f.scope["type"] == type_}
            for id_ in ("ece", "aurc")
        )
        title = scope_title({"type": type_}, findings)
        if eces:
            sections += [*([Heading(title)] if title else []), Plots(plots.overlaid(eces, aurcs))]
    return sections


def _pair(finding: Finding) -> str:
    return f"{short_name(finding.scope['a'], 16)} less {short_name(finding.scope['b'], 16)}"


WORDING = {"difference": _difference, "no_worse": _no_worse}
