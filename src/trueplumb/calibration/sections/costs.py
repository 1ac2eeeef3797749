"""What a cascade saves, and what each way of deciding costs: sentences and tables."""

from trueplumb.calibration.analysis.costs import FEWEST_ROWS
from trueplumb.calibration.findings import CascadeDetails, CostsDetails
from trueplumb.calibration.sections.phrases import Group, acted_on
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import amount, counted, listed, percent, quoted, sureness
from trueplumb.report.sections import Section, Table

_STRATEGIES = {
    "argmax": "The model's answer (argmax)",
    "least_expected_cost": "Least expected cost",
    "escalation": "Least expected cost, or escalate",
    "least_expected_cost_mended": "Least expected cost, recalibrated",
    "escalation_mended": "The same or escalate, recalibrated",
    "always_escalate": "Always escalate",
    "best_single_decision": "One decision for every row",
}


def cascade(finding: Finding) -> Finding:
    """Say what to escalate, and what that saves."""
    own = CascadeDetails.of(finding)

    def rule(threshold: float | None) -> str:
        if not threshold:
            return "escalate every row" if threshold is None else "act on every row"
        sure = acted_on(finding.scope, threshold, recalibrated=own.after_map)
        return f"act where {sure}, and escalate the rest"

    if (act := own.always_act) is None or (escalate := own.always_escalate) is None:
        units = counted(own.groups, "group") if own.groups else counted(finding.n, "row")
        return finding.worded(
            f"{units} cannot both choose a threshold and judge it; that takes {FEWEST_ROWS}. In "
            f"hindsight the least cost here is {amount(own.hindsight.total_cost or 0)}: "
            f"{rule(own.hindsight.cut)}."
        )
    why = ", as the policy does." if own.of_policy else ": no threshold did better."
    lead = rule(own.cut) + (f" ({percent(own.escalated or 0)} of rows)." if own.cut else why)
    whose = (
        ", which flatter the policy that they made" if own.reused else " that did not choose this"
    )
    against = [
        f"{amount(side.saving or 0)} ({_range(side.interval)}) against always {doing}"
        for side, doing, same in ((act, "acting", 0), (escalate, "escalating", None))
        if own.cut != same
    ]
    rest = [
        f"On {counted(finding.n, 'row')}{whose}, it costs {amount(own.cost or 0)} a row, and saves "
        f"{' and '.join(against)}, each end {sureness(finding.alpha or 0)}."
    ]
    if own.cut and min(act.interval[0], escalate.interval[0]) <= 0:
        rest.append("So it is not shown to beat both.")
    if (accuracy := own.second_model_accuracy) is None:
        rest.append("An escalated row is assumed to be answered rightly.")
    else:
        rest.append(f"The second model's real errors count: it is right on {percent(accuracy)}.")
    if own.guaranteed_cut is not None:
        lead = f"For least cost and no promise, {lead}"
        rest.append(
            f"The guaranteed threshold, which a policy holds, costs "
            f"{amount(own.guaranteed_cut.cost)} a row there, against {amount(act.cost)} to always "
            f"act and {amount(escalate.cost)} to always escalate."
        )
    lead = lead[0].upper() + lead[1:]
    return finding.worded(" ".join([lead, *rest]), lead=lead)


def costs(finding: Finding) -> Finding:
    """Compare the ways of deciding, and say how the matrix was read."""
    own = CostsDetails.of(finding)
    ways = own.strategies
    if own.after_map:
        # The probabilities as stated are out of use, so the summary is of the recalibrated ones.
        ways = {name.removesuffix("_mended"): way for name, way in ways.items()}
    said = {name: amount(way.cost) for name, way in ways.items()}
    text = f"Per {own.per:,} decisions, the model's answers cost {said['argmax']}"
    if "least_expected_cost" in said:
        text += f", and the decisions of least expected cost {said['least_expected_cost']}"
    else:
        text += " (the least expected cost needs every class's probability)"
    if "escalation" in said:
        share = percent(ways["escalation"].escalated or 0)
        text += f", or {said['escalation']} if {share} are escalated"
    blind = listed([own.best_single_decision])
    text += f". Always deciding {blind} costs {said['best_single_decision']}."
    if "least_expected_cost_mended" in said:
        text += f" Recalibrated, the least expected cost is {said['least_expected_cost_mended']}."
    decision, truth, cost = own.dearest
    note = (
        f"In {own.source} as it was read, the dearest mistake is deciding {quoted(decision)} when "
        f"{quoted(truth)} is true ({cost:,g})."
    )
    return finding.worded(text, note=note)


def tables(scope: Group) -> list[Section]:
    """Tabulate a scope's cascade and its costs."""
    sections: list[Section] = []
    if "cascade" in scope and (own := CascadeDetails.of(scope["cascade"])).cost is not None:
        rows = [["The cascade", percent(own.escalated or 0), amount(own.cost), "", ""]]
        for name, share, side in (("act", 0, own.always_act), ("escalate", 1, own.always_escalate)):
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
