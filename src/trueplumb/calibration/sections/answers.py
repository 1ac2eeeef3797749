"""What is said of rows that have answers and no probability: their accuracy, with its range."""

from collections.abc import Sequence

from trueplumb.calibration.sections.phrases import joined, scope_title
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, percent, percent_bound, quoted, short_name, sureness
from trueplumb.report.sections import Table

_ON_SCREEN = 20


def _range(accuracy: Finding) -> str:
    low, high = accuracy.interval or (0.0, 1.0)
    return f"{percent_bound(low, up=False)} to {percent_bound(high, up=True)}"


def _measured(accuracy: Finding) -> str:
    return (
        f"accuracy is {percent(accuracy.value or 0)} on {counted(accuracy.n, 'row')}, and truly "
        f"{_range(accuracy)}, each end {sureness(accuracy.alpha or 0)}."
    )


def calibration(finding: Finding, accuracy: Finding) -> Finding:
    """Say why there is no verdict, and what is known instead."""
    lead = "These rows come with no probability, so their calibration cannot be judged."
    against = ", and count against the other rows' verdicts" if "kind" in finding.scope else ""
    rest = f"They get no threshold or saving{against}."
    return joined(finding, [lead, f"Their {_measured(accuracy)}", rest])


def one_slice(accuracy: Finding) -> Finding:
    """Word a slice's accuracy."""
    scope = accuracy.scope
    return accuracy.worded(
        f"Where {scope['by']} is {quoted(scope['slice'])}, {_measured(accuracy)}"
    )


def tables(findings: Sequence[Finding], *, brief: bool) -> list[Table]:
    """Tabulate the accuracy of each slice. A screen takes only those with the lowest."""
    every = [f for f in findings if f.id == "accuracy" and "slice" in f.scope]
    title = "Slice"
    if brief and len(every) > _ON_SCREEN:
        title = f"The lowest of {len(every):,} slices"
        every = sorted(every, key=lambda finding: finding.value or 0)[:_ON_SCREEN]
    rows = []
    for finding in every:
        name = f"{finding.scope['by']} {short_name(finding.scope['slice'], 40)}"
        whose = ", ".join(filter(None, [scope_title(finding.scope, findings), name]))
        rows.append([whose, f"{finding.n:,}", percent(finding.value or 0), _range(finding)])
    return [Table([title, "Rows", "Accuracy", "True accuracy"], rows, {1, 2, 3})] if rows else []
