"""The advice: a threshold, what it saves, a recalibration, a policy, and what to label next."""

from collections.abc import Iterator
from typing import Any

from trueplumb.calibration.analysis.costs import FEWEST_ROWS
from trueplumb.calibration.findings.costs import CascadeDetails, CostsDetails
from trueplumb.calibration.findings.figures import RecalibrationDetails
from trueplumb.calibration.findings.policy import PolicyDetails
from trueplumb.calibration.findings.threshold import ThresholdDetails, UnlabelledDetails
from trueplumb.calibration.sections import flagging, promises
from trueplumb.calibration.sections.phrases import FRESH_ROWS, Group, joined
from trueplumb.calibration.sections.policy import worded_policy
from trueplumb.calibration.sections.threshold import acted_on, own_thresholds, reuse_warning
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import AurcDetails, EceDetails
from trueplumb.metrics.recalibration import FEWEST
from trueplumb.metrics.sections import plots
from trueplumb.metrics.sections.figures import floor_of
from trueplumb.phrases import (
    amount,
    counted,
    exact_percent,
    figure,
    listed,
    percent,
    quoted,
    sureness,
)
from trueplumb.report.sections import Paragraph, Plots, Ruling, Section, Table, lead_and_rest
from trueplumb.spelling import named
from trueplumb.stats.recalibration.cross_fit import name_of

_STRATEGIES = {
    "argmax": "The model's answer (argmax)",
    "least_expected_cost": "Least expected cost",
    "escalation": "Least expected cost, or escalate",
    "least_expected_cost_mended": "Least expected cost, recalibrated",
    "escalation_mended": "The same or escalate, recalibrated",
    "always_escalate": "Always escalate",
    "best_single_decision": "One decision for every row",
}
_CLEARLY_LOWER = 0.9
_TAGS: dict[str, Any] = {"cascade": "SAVING", "costs": "COSTS", "unlabelled": "NEXT"}
_THRESHOLDS = {
    "threshold": "The threshold",
    "cascade": "The cascade's threshold",
    "policy": "The policy",
    "flag": "The threshold",
    "lowest_error": "The threshold for the lowest error that can be promised",
}


def _cascade(finding: Finding) -> Finding:
    cascade = CascadeDetails.of(finding)

    def rule(threshold: float | None) -> str:
        if not (threshold or cascade.per):
            return "escalate every row" if threshold is None else "act on every row"
        return f"act where {acted_on(finding, threshold, cascade.after_map)}, and escalate the rest"

    if (act := cascade.always_act) is None or (escalate := cascade.always_escalate) is None:
        units = counted(cascade.groups, "group") if cascade.groups else counted(finding.n, "row")
        return finding.worded(
            f"{units} cannot both choose a threshold and judge it; that takes {FEWEST_ROWS}. In "
            f"hindsight the least cost here is {amount(cascade.hindsight.total_cost or 0)}: "
            f"{rule(cascade.hindsight.cut)}."
        )
    why = ", as the policy does." if cascade.of_policy else ": no threshold did better."
    share = f" ({percent(cascade.escalated or 0)} of rows)."
    lead = rule(cascade.cut) + (share if cascade.cut or cascade.per else why)
    reused = ", which made the policy and so favour it"
    whose = " that did not choose this" if cascade.of_policy else ", each left out of the choice"
    whose = reused if cascade.reused else whose if cascade.cut or cascade.of_policy else ""
    against = [
        f"{amount(side.saving or 0)} ({_range(side.interval)}) against always {doing}"
        for side, doing, same in ((act, "acting", 0), (escalate, "escalating", None))
        if cascade.cut != same or cascade.per
    ]
    rest = [
        f"On {counted(finding.n, 'row')}{whose}, it costs {amount(cascade.cost or 0)} a row, and "
        f"saves {' and '.join(against)}, each end {sureness(finding.alpha or 0)}."
    ]
    if cascade.cut and min(act.interval[0], escalate.interval[0]) <= 0:
        rest.append("So it is not shown to beat both.")
    if (accuracy := cascade.second_model_accuracy) is None:
        rest.append("An escalated row is assumed to be answered rightly.")
    else:
        rest.append(f"The second model's real errors count: it is right on {percent(accuracy)}.")
    if cascade.guaranteed_cut is not None:
        lead = f"For least cost and no promise, {lead}"
        ours = "" if cascade.cost_here is None else f", and this one {amount(cascade.cost_here)}"
        rest.append(
            "On the rows that chose them, the guaranteed threshold, which a policy holds, costs "
            f"{amount(cascade.guaranteed_cut.cost)} a row{ours}. Always acting costs "
            f"{amount(act.cost)}, and always escalating {amount(escalate.cost)}."
        )
    return joined(finding, [lead[0].upper() + lead[1:], *rest])


def _costs(finding: Finding) -> Finding:
    costs = CostsDetails.of(finding)
    ways = costs.strategies
    if costs.after_map:
        # The probabilities as stated are out of use, so the summary is of the recalibrated ones.
        ways = {name.removesuffix("_mended"): way for name, way in ways.items()}
    said = {name: amount(way.cost) for name, way in ways.items()}
    text = f"Per {costs.per:,} decisions, the model's answers cost {said['argmax']}"
    if "least_expected_cost" in said:
        text += f", and the decisions of least expected cost {said['least_expected_cost']}"
    else:
        text += " (the least expected cost needs every class's probability)"
    if "escalation" in said:
        share = percent(ways["escalation"].escalated or 0)
        text += f", or {said['escalation']} if {share} are escalated"
    blind = listed([costs.best_single_decision])
    text += f". Always deciding {blind} costs {said['best_single_decision']}."
    if "least_expected_cost_mended" in said:
        text += f" Recalibrated, the least expected cost is {said['least_expected_cost_mended']}."
    decision, truth, cost = costs.dearest
    note = (
        f"In {costs.source} as it was read, the costliest mistake is deciding {quoted(decision)} "
        f"when {quoted(truth)} is true ({cost:,g})."
    )
    return finding.worded(text, note=note)


def _tables(scope: Group) -> list[Section]:
    sections: list[Section] = []
    if "cascade" in scope and (cascade := CascadeDetails.of(scope["cascade"])).cost is not None:
        rows = [["The cascade", percent(cascade.escalated or 0), amount(cascade.cost), "", ""]]
        sides = ("act", 0, cascade.always_act), ("escalate", 1, cascade.always_escalate)
        for name, share, side in sides:
            if side is not None:
                figures = [amount(side.cost), amount(side.saving or 0), _range(side.interval)]
                rows.append([f"Always {name}", percent(share), *figures])
        header = ["", "Escalated", "Cost a row", "The cascade saves", "True saving"]
        sections += [scope.heading("The cascade"), Table(header, rows, numeric={1, 2, 3, 4})]
    if "costs" in scope:
        priced = CostsDetails.of(scope["costs"])
        rows = [
            [_STRATEGIES[name], percent(way.escalated or 0), amount(way.cost), _range(way.interval)]
            for name, way in priced.strategies.items()
        ]
        header = ["Strategy", "Escalated", f"Cost per {priced.per:,}", "True cost"]
        sections += [scope.heading("Costs"), Table(header, rows, numeric={1, 2, 3})]
    return sections


def _range(ends: list[float]) -> str:
    return " to ".join(map(amount, ends))


def _recalibration(finding: Finding) -> Finding:
    fit = RecalibrationDetails.of(finding)
    if fit.of_policy:
        return _of_policy(finding, fit)
    before, after, ece = fit.nll_before or 0, fit.nll_after or 0, fit.ece_after or 0
    change, rows = f"from {figure(before)} to {figure(after)}", counted(finding.n, "held-out row")
    if not fit.recommended:
        why = f"the one chosen does not lower the log loss of held-out rows (it goes {change})"
        if fit.too_few:
            why = f"fitting one and judging it takes {FEWEST[fit.too_few]} {fit.too_few} or more"
        elif after < before:
            why = f"the best takes the log loss {change}, which {rows} cannot tell from chance"
        return finding.worded(f"No recalibration is advised: {why}.")
    lead = f"Recalibration ({fit.method}) lowers the log loss on held-out rows, though not the ECE."
    if ece < fit.ece_before:
        floor = figure(floor_of(finding).mean)
        lead = (
            f"Recalibration ({fit.method}) takes ECE from {figure(fit.ece_before)} to "
            f"{figure(ece)} on held-out rows, where a perfect model scores about {floor}."
        )
    least, sure = figure(fit.nll_gain_interval[0]), sureness(finding.alpha or 0)
    finding = joined(finding, [lead, f"Log loss falls {change}, and by at least {least} {sure}."])
    stated, recalibrated = fit.aurc_before or 0, fit.aurc_after or 0
    hint = (
        f"It also ranks the answers better (AURC {figure(stated)} to {figure(recalibrated)}), so "
        f"a threshold after it may automate more ({named('cut_after_map', True)})."
    )
    is_better = recalibrated < _CLEARLY_LOWER * stated
    return finding.worded(finding.text, hint=hint) if is_better else finding


def _of_policy(finding: Finding, fit: RecalibrationDetails) -> Finding:
    cautions = {"warning": reuse_warning(fit.overlap)} if fit.overlap else {}
    if fit.unpromised == "no_threshold":
        cautions["note"] = "The policy has no threshold, so it never says to act."
    elif fit.unpromised:
        cautions["note"] = (
            "The policy's threshold is a cascade's, and promises no error rate. Only "
            f"{named('max_error')} checks it against one."
        )
    text = "The policy holds no recalibration, so the probabilities are measured as stated."
    if finding.value is not None:
        text = (
            f"The figures are after the policy's recalibration ({name_of(fit.map)}), which "
            f"takes ECE from {figure(fit.ece_before)} to {figure(finding.value)} here."
        )
    return finding.worded(text, unseen=None, **cautions)


def _unlabelled(finding: Finding) -> Finding:
    sheet, rows = UnlabelledDetails.of(finding), counted(finding.n, "unlabelled row")
    text = f"With no threshold, none of the {rows} is automated."
    if sheet.per is not None:
        text = f"Each slice by {sheet.per} has a threshold: `trueplumb apply` decides the {rows}."
    elif sheet.cut_of is not None:
        does = "flag" if sheet.cut_of == "flag" else "automate"
        text = (
            f"{_THRESHOLDS[sheet.cut_of]} would {does} {percent(finding.value or 0)} of the "
            f"{rows}, against {percent(sheet.labelled_coverage or 0)} of the labelled ones."
        )
    if sheet.reviewed:
        text += f" Another {percent(sheet.reviewed)} would be reviewed."
    if sheet.more_rows:
        is_short = sheet.sheet_rows < sheet.more_rows
        short = f", and the sheet can offer only {sheet.sheet_rows:,}" if is_short else ""
        advice = (
            f"Label {counted(sheet.more_rows, 'more row')}, picked at random{short}. Label them "
            "all before you test again: each further test raises the error rate."
        )
    elif not sheet.waits:
        advice = "No verdict here waits on more labels."
    else:
        advice = FRESH_ROWS if sheet.reused else "More labels are unlikely to settle what is open."
    if not sheet.shifted:
        return finding.worded(f"{text} {advice}")
    warning = (
        "The unlabelled rows' confidences are distributed unlike the labelled rows', so what "
        "was found may not carry over. Label a sample of them, and measure that alone."
    )
    return finding.worded(f"{text} {advice}", warning=warning)


def rulings(scope: Group) -> Iterator[Ruling]:
    """Yield what was asked for, and a recalibration if one is advised."""
    if (threshold := scope.get("threshold")) is not None:
        yield Ruling(threshold.verdict or "INCONCLUSIVE", *lead_and_rest(threshold), scope.title)
    yield from promises.rulings(scope)
    if (advice := _advice(scope)) and advice.recommended:
        lead, rest = lead_and_rest(scope["recalibration"])
        on_stated = "policy" in scope and not PolicyDetails.of(scope["policy"]).rule["after_map"]
        if advice.hint and on_stated and scope.keys() & {"threshold", "cascade"}:
            rest.append(advice.hint)
        yield Ruling("ADVICE", lead, rest, scope.title)
    for id_ in filter(scope.__contains__, _TAGS):
        yield Ruling(_TAGS[id_], *lead_and_rest(scope[id_]), scope.title)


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
        acting = ThresholdDetails.of(scope["threshold"])
        limit = acting.max_error
        acted = None if acting.observed_error is None else (acting.coverage, acting.observed_error)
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
        *flagging.page(scope),
        scope.heading("Acting on sure answers"),
        Plots(drawn),
        *(own_thresholds(scope["threshold"]) if "threshold" in scope else []),
        Paragraph(
            f"{aurc.text} The thresholds below are the best in hindsight, and new rows will often "
            f"err more. For one with a guarantee, give a largest error ({named('max_error')})."
        ),
        Table(["Observed error", "Rows acted on", "Threshold"], rows, numeric={0, 1, 2}),
        *_tables(scope),
    ]
    if advice and advice.nll_before is not None:
        losses = {"none": advice.nll_before} | advice.methods
        rows = [[name[0].upper() + name[1:], f"{loss:.4f}"] for name, loss in losses.items()]
        sections += [
            scope.heading("Recalibrations that were tried"),
            Paragraph(
                "Each was judged on rows that did not fit it. The best of several looks too good, "
                "so the gain above is judged on rows that had no say in the choice either."
            ),
            Table(["Recalibration", "Held-out log loss"], rows, numeric={1}),
        ]
    return sections


def _advice(scope: Group) -> RecalibrationDetails | None:
    return RecalibrationDetails.of(scope["recalibration"]) if "recalibration" in scope else None


WORDING = promises.WORDING | {
    "cascade": _cascade,
    "costs": _costs,
    "recalibration": _recalibration,
    "policy": worded_policy,
    "unlabelled": _unlabelled,
}
