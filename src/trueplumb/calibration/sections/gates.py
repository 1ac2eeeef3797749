"""The sentences of the claims that accuracy, or AUROC, is at least a limit."""

from collections.abc import Iterator

from trueplumb.calibration.findings.gates import GateDetails
from trueplumb.calibration.sections.phrases import FILL_IN, about_rows, joined, unscored_rows, where
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    exact_percent,
    figure,
    listed,
    percent,
    percent_bound,
    sureness,
)


def _gate(finding: Finding) -> Finding:
    return joined(finding, _sentences(finding, GateDetails.of(finding)))


def _sentences(finding: Finding, gate: GateDetails) -> Iterator[str]:
    is_share = finding.id == "min_accuracy"
    name, limit = ("accuracy", exact_percent(gate.limit)) if is_share else ("AUROC", gate.limit)
    every = f" in every slice by {listed(gate.by)}" if gate.by else ""

    def measured(value: float, low: float, high: float) -> str:
        if is_share:
            low_end, high_end = percent_bound(low, up=False), percent_bound(high, up=True)
            return f"{percent(value)}, and truly {low_end} to {high_end}"
        return f"{figure(value)}, and truly {at_least(low)} to {at_most(high)}"

    if finding.verdict == "HOLDS":
        yield f"The {name} is at least {limit}{every}."
    elif finding.verdict == "FAILS":
        yield f"The {name} is below {limit}{' in a slice' if gate.weakest else ''}."
    else:
        rows = counted(finding.n, "row")
        yield f"{rows} cannot show whether the {name} is at least {limit}{every}."
        yield "This is not a pass."
    if finding.interval is None:
        yield "It needs probabilities, and these rows have none."
        return
    sorts = f"{gate.positive} from the rest" if gate.positive else "right answers from wrong ones"
    if finding.value is None:
        yield f"It says how well the probability sorts {sorts}, and these rows are all of one kind."
        return
    here = measured(finding.value, *finding.interval)
    yield f"On all the rows it is {here}, each end {sureness(finding.alpha or 0)}."
    if not is_share:
        yield f"It says how well the probability sorts {sorts}; chance gets 0.5."
    if (weakest := gate.weakest) is not None:
        place = f"On the {counted(weakest.rows, 'row')} where {where([weakest])}"
        if weakest.value is None:
            yield f"{place}, all are of one kind."
        else:
            yield f"{place}, it is {measured(weakest.value, *weakest.bounds)}."
    yield from finding.unseen
    yield from unscored_rows(gate.unscored)
    if finding.rows_needed:
        yield f"{about_rows(finding.rows_needed, grouped=gate.grouped)} would settle it."
    elif gate.unscored and finding.verdict == "INCONCLUSIVE":
        yield FILL_IN


WORDING = {"min_accuracy": _gate, "min_auroc": _gate}
