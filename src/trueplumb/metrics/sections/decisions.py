"""Findings about decisions to sections: the cut, the map, the saving and what to label."""

from trueplumb.calibration.sections.verdicts import ByName
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.phrases import amount, exact_percent, percent
from trueplumb.report.sections import (
    Heading,
    Paragraph,
    Plots,
    Ruling,
    Section,
    Table,
    lead_and_rest,
)

_STRATEGIES = {
    "argmax": "The model's answer (argmax)",
    "least_expected_cost": "Least expected cost",
    "escalation": "Least expected cost, or escalate",
    "least_expected_cost_mended": "Least expected cost, after the map",
    "escalation_mended": "The same or escalate, after the map",
    "always_escalate": "Always escalate",
    "best_single_decision": "One decision for every row",
}


def rulings(found: ByName, title: str | None) -> list[Ruling]:
    """Return what was asked for, and a map if one is advised."""
    shown = []
    if (cut := found.get("threshold")) is not None:
        shown.append(Ruling(cut.verdict or "INCONCLUSIVE", *lead_and_rest(cut), title))
    if "recalibration" in found and found["recalibration"].details.get("recommended"):
        lead, rest = lead_and_rest(mended := found["recalibration"])
        cutting = "policy" in found and not found["policy"].details["rule"]["after_map"]
        if "hint" in mended.details and cutting and found.keys() & {"threshold", "cascade"}:
            rest.append(mended.details["hint"])
        shown.append(Ruling("MAP", lead, rest, title))
    if "cascade" in found:
        shown.append(Ruling("SAVING", *lead_and_rest(found["cascade"]), title))
    if "costs" in found:
        shown.append(Ruling("COSTS", *lead_and_rest(found["costs"]), title))
    if "unlabelled" in found:
        shown.append(Ruling("NEXT", *lead_and_rest(found["unlabelled"]), title))
    return shown


def map_note(found: ByName) -> str | None:
    """Say why there is no map, or that a policy's map was applied."""
    finding = found.get("recalibration")
    return None if finding is None or finding.details.get("recommended") else finding.text


def page(found: ByName, title: str | None) -> list[Section]:
    """Return the plots and tables behind the decisions."""
    if "aurc" not in found:
        return []
    suffix, mended = f": {title}" if title else "", found.get("recalibration")
    drawn = [plots.risk_and_coverage(found["aurc"], found.get("threshold"))]
    if mended is not None and "bins" in mended.details:
        drawn.append(plots.before_and_after(found["ece"], mended))
    sections: list[Section] = [
        Heading(f"Acting on sure answers{suffix}"),
        Plots(drawn),
        Paragraph(
            f"{found['aurc'].text} The cuts below are the best in hindsight, and new rows will "
            "often err more. For a cut that keeps its word, give a largest error (--max-error)."
        ),
        _coverage_table(found["aurc"]),
    ]
    if "cascade" in found and "cost" in found["cascade"].details:
        sections += [Heading(f"The cascade{suffix}"), _cascade_table(found["cascade"])]
    if "costs" in found:
        sections += [Heading(f"Costs{suffix}"), _cost_table(found["costs"])]
    if mended is not None and "methods" in mended.details:
        sections += [
            Heading(f"Maps that were tried{suffix}"),
            Paragraph(
                "Each was judged on rows that did not fit it. The best of several flatters itself, "
                "so the gain above is judged on rows that had no say in the choice either."
            ),
            _method_table(mended),
        ]
    return sections


def _coverage_table(aurc: Finding) -> Table:
    rows = [
        [
            exact_percent(at["risk"]),
            percent(at["coverage"]),
            f"{at['cut']}" if at["coverage"] else "none",
        ]
        for at in aurc.details["coverage_at_risk"]
    ]
    return Table(["Observed error", "Rows acted on", "Cut"], rows, numeric={0, 1, 2})


def _range(ends: list[float]) -> str:
    return " to ".join(map(amount, ends))


def _cascade_table(cascade: Finding) -> Table:
    found = cascade.details
    rows = [["The cascade", percent(found["escalated"]), amount(found["cost"]), "", ""]]
    for name, share in (("act", 0), ("escalate", 1)):
        side = found[f"always_{name}"]
        figures = [amount(side["cost"]), amount(side["saving"]), _range(side["interval"])]
        rows.append([f"Always {name}", percent(share), *figures])
    header = ["", "Escalated", "Cost a row", "The cascade saves", "True saving"]
    return Table(header, rows, numeric={1, 2, 3, 4})


def _cost_table(costs: Finding) -> Table:
    rows = [
        [_STRATEGIES[name], percent(way["escalated"]), amount(way["cost"]), _range(way["interval"])]
        for name, way in costs.details["strategies"].items()
    ]
    header = ["Strategy", "Escalated", f"Cost per {costs.details['per']:,}", "True cost"]
    return Table(header, rows, numeric={1, 2, 3})


def _method_table(recalibration: Finding) -> Table:
    losses = {"none": recalibration.details["nll_before"]} | recalibration.details["methods"]
    rows = [[name[0].upper() + name[1:], f"{loss:.4f}"] for name, loss in losses.items()]
    return Table(["Map", "Held-out log loss"], rows, numeric={1})
