"""The recalibration, the policy and what to label in sentences, and all the advice laid out."""

from trueplumb.calibration.analysis.recalibration import FEWEST
from trueplumb.calibration.findings import (
    PolicyDetails,
    RecalibrationDetails,
    ThresholdDetails,
    UnlabelledDetails,
)
from trueplumb.calibration.sections import costs
from trueplumb.calibration.sections.phrases import FRESH_ROWS, Group, reuse_warning
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import AurcDetails, EceDetails
from trueplumb.metrics.sections import plots
from trueplumb.metrics.sections.figures import floor_of
from trueplumb.phrases import counted, exact_percent, figure, percent, sureness
from trueplumb.report.sections import Paragraph, Plots, Ruling, Section, Table, lead_and_rest
from trueplumb.spelling import named
from trueplumb.stats.recalibration import name_of

_CLEARLY_LOWER = 0.9
_THRESHOLDS = {
    "threshold": "The threshold",
    "cascade": "The cascade's threshold",
    "lowest_error": "The threshold for the lowest error that can be promised",
}


def recalibration(finding: Finding) -> Finding:
    """Say what a recalibration gains, or why none is advised."""
    own = RecalibrationDetails.of(finding)
    if own.of_policy:
        return _of_policy(finding, own)
    if own.too_few:
        few = f"{FEWEST[own.too_few]} {own.too_few}"
        return finding.worded(
            f"No recalibration is advised: fitting one and judging it takes {few} or more."
        )
    before, after, ece = own.nll_before or 0, own.nll_after or 0, own.ece_after or 0
    change = f"from {figure(before)} to {figure(after)}"
    if not own.recommended:
        why = f"the one chosen does not lower the log loss of held-out rows (it goes {change})"
        if after < before:
            why = (
                f"the best takes the log loss {change} on held-out rows, which "
                f"{counted(finding.n, 'row')} cannot tell from luck"
            )
        return finding.worded(f"No recalibration is advised: {why}.")
    lead = f"Recalibration ({own.method}) lowers the log loss on held-out rows, though not the ECE."
    if ece < own.ece_before:
        floor = figure(floor_of(finding).mean)
        lead = (
            f"Recalibration ({own.method}) takes ECE from {figure(own.ece_before)} to "
            f"{figure(ece)} on held-out rows, where a perfect model scores about {floor}."
        )
    text = (
        f"{lead} Log loss falls {change}, and by at least {figure(own.nll_gain_interval[0])} "
        f"{sureness(finding.alpha or 0)}."
    )
    stated, recalibrated = own.aurc_before or 0, own.aurc_after or 0
    if recalibrated >= _CLEARLY_LOWER * stated:
        return finding.worded(text, lead=lead)
    hint = (
        f"It also ranks the answers better (AURC {figure(stated)} to {figure(recalibrated)}), so "
        f"a threshold after it may automate more ({named('cut_after_map', True)})."
    )
    return finding.worded(text, lead=lead, hint=hint)


def _of_policy(finding: Finding, own: RecalibrationDetails) -> Finding:
    cautions = {"warning": reuse_warning(own.overlap)} if own.overlap else {}
    if own.unpromised == "no_threshold":
        cautions["note"] = "The policy has no threshold, so it never says to act."
    elif own.unpromised:
        cautions["note"] = (
            "The policy's threshold is a cascade's, and promises no error rate. Only "
            f"{named('max_error')} checks it against one."
        )
    text = "The policy holds no recalibration, so the probabilities are measured as stated."
    if finding.value is not None:
        text = (
            f"The figures are after the policy's recalibration ({name_of(own.map)}), which "
            f"takes ECE from {figure(own.ece_before)} to {figure(finding.value)} here."
        )
    return finding.worded(text, unseen=None, **cautions)


def policy(finding: Finding) -> Finding:
    """Say what a policy would hold."""
    rule = PolicyDetails.of(finding).rule
    kind = "yes/no" if rule["type"] == "noul" else rule["type"]
    steps = f"a recalibration ({name_of(rule['map'])})" if rule["map"] else "no recalibration"
    threshold = "the guaranteed threshold"
    if rule["threshold"] is None:
        threshold = "no threshold, so it never says to act"
    elif rule["max_error"] is None:
        threshold = "the cascade's threshold, which promises no error rate"
    return finding.worded(f"For {kind} questions it holds {steps} and {threshold}.")


def unlabelled(finding: Finding) -> Finding:
    """Say how much of the traffic is automated, and how much of it to label."""
    own, rows = UnlabelledDetails.of(finding), counted(finding.n, "unlabelled row")
    text = f"With no threshold, none of the {rows} is automated."
    if own.cut_of is not None:
        text = (
            f"{_THRESHOLDS[own.cut_of]} would automate {percent(finding.value or 0)} of the "
            f"{rows}, against {percent(own.labelled_coverage or 0)} of the labelled ones."
        )
    if own.more_rows:
        is_short = own.sheet_rows < own.more_rows
        short = f", and the sheet can offer only {own.sheet_rows:,}" if is_short else ""
        advice = (
            f"Label {counted(own.more_rows, 'more row')}, picked at random{short}. Label them all "
            "before you test again: each further look spends the error rate."
        )
    elif not own.waits:
        advice = "No verdict here waits on more labels."
    else:
        advice = FRESH_ROWS if own.reused else "More labels are unlikely to settle what is open."
    if not own.shifted:
        return finding.worded(f"{text} {advice}")
    warning = (
        "The unlabelled rows' confidences are spread otherwise than the labelled rows', so what "
        "was found may not carry over. Label a sample of them, and measure that alone."
    )
    return finding.worded(f"{text} {advice}", warning=warning)


def rulings(scope: Group) -> list[Ruling]:
    """Return what was asked for, and a recalibration if one is advised."""
    shown = []
    if (threshold := scope.get("threshold")) is not None:
        shown.append(
            Ruling(threshold.verdict or "INCONCLUSIVE", *lead_and_rest(threshold), scope.title)
        )
    if (advice := _advice(scope)) and advice.recommended:
        lead, rest = lead_and_rest(scope["recalibration"])
        on_stated = "policy" in scope and not PolicyDetails.of(scope["policy"]).rule["after_map"]
        if advice.hint and on_stated and scope.keys() & {"threshold", "cascade"}:
            rest.append(advice.hint)
        shown.append(Ruling("MAP", lead, rest, scope.title))
    if "cascade" in scope:
        shown.append(Ruling("SAVING", *lead_and_rest(scope["cascade"]), scope.title))
    if "costs" in scope:
        shown.append(Ruling("COSTS", *lead_and_rest(scope["costs"]), scope.title))
    if "unlabelled" in scope:
        shown.append(Ruling("NEXT", *lead_and_rest(scope["unlabelled"]), scope.title))
    return shown


def recalibration_note(scope: Group) -> str | None:
    """Say why no recalibration is advised, or that a policy's was applied."""
    if (advice := _advice(scope)) is None or advice.recommended:
        return None
    text = scope["recalibration"].text
    return f"{scope.title}: {text}" if scope.title else text


def page(scope: Group) -> list[Section]:
    """Return the plots and tables behind the decisions."""
    if (aurc := scope.get("aurc")) is None:
        return []
    limit, acted, advice = None, None, _advice(scope)
    if "threshold" in scope:
        own = ThresholdDetails.of(scope["threshold"])
        limit = own.max_error
        acted = None if own.observed_error is None else (own.coverage, own.observed_error)
    drawn = [plots.risk_and_coverage(aurc, limit, acted)]
    if advice and advice.bins:
        stated, recalibrated = EceDetails.of(scope["ece"]).bins, advice.bins
        caption = "The recalibration should bring the line to the diagonal."
        sides = ("As stated", stated), ("Recalibrated, held out", recalibrated)
        drawn.append(plots.overlaid_reliability("The recalibration", caption, sides, aurc))
    rows = [
        [exact_percent(at.risk), percent(at.coverage), f"{at.cut}" if at.coverage else "none"]
        for at in AurcDetails.of(aurc).coverage_at_risk
    ]
    sections: list[Section] = [
        scope.heading("Acting on sure answers"),
        Plots(drawn),
        Paragraph(
            f"{aurc.text} The thresholds below are the best in hindsight, and new rows will often "
            f"err more. For one that keeps its word, give a largest error ({named('max_error')})."
        ),
        Table(["Observed error", "Rows acted on", "Threshold"], rows, numeric={0, 1, 2}),
        *costs.tables(scope),
    ]
    if advice and advice.nll_before is not None:
        losses = {"none": advice.nll_before} | advice.methods
        rows = [[name[0].upper() + name[1:], f"{loss:.4f}"] for name, loss in losses.items()]
        sections += [
            scope.heading("Recalibrations that were tried"),
            Paragraph(
                "Each was judged on rows that did not fit it. The best of several flatters itself, "
                "so the gain above is judged on rows that had no say in the choice either."
            ),
            Table(["Recalibration", "Held-out log loss"], rows, numeric={1}),
        ]
    return sections


def _advice(scope: Group) -> RecalibrationDetails | None:
    return RecalibrationDetails.of(scope["recalibration"]) if "recalibration" in scope else None
