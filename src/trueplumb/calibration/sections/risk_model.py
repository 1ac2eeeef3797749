"""The slope, the intercept and observed over expected: their sentences and their table."""

from trueplumb.calibration.sections.phrases import Group
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import FigureDetails
from trueplumb.phrases import sureness
from trueplumb.report.sections import Paragraph, Section, Table

_FIGURES = {
    "calibration_slope": (
        "Calibration slope",
        "Below 1, the probabilities are too extreme; above 1, too timid.",
    ),
    "calibration_intercept": (
        "Calibration intercept",
        "In log-odds, with the slope held at 1. Below 0, the probabilities are too high.",
    ),
    "observed_over_expected": (
        "Observed over expected",
        "The events that came, for each that the probabilities expected.",
    ),
}


def _figure(finding: Finding) -> Finding:
    name, meaning = _FIGURES[finding.id]
    if finding.value is None:
        return finding.worded(f"{name} has no finite value on these rows.")
    here, ends, perfect = _cells(finding)
    return finding.worded(
        f"{name} is {here}, and truly {ends}; a perfect model scores {perfect} here. {meaning}"
    )


def _cells(finding: Finding) -> list[str]:
    if finding.value is None or finding.interval is None or finding.floor is None:
        return ["none", "", ""]
    ranges = finding.interval, (FigureDetails.of(finding).p05 or 0, finding.floor.p95)
    return [f"{finding.value:.3f}", *(f"{low:.3f} to {high:.3f}" for low, high in ranges)]


def page(scope: Group) -> list[Section]:
    """Return the table of the three figures, where there are two outcomes."""
    if (slope := scope.get("calibration_slope")) is None:
        return []
    rows = [[name, *_cells(scope[id_]), meaning] for id_, (name, meaning) in _FIGURES.items()]
    header = ["Figure", "Here", "True value", "A perfect model", "Meaning"]
    return [
        scope.heading("As a risk model"),
        Table(header, rows, numeric={1, 2, 3}),
        Paragraph(
            f"These are of the probability of {FigureDetails.of(slope).subject}. Each end of a "
            f"range holds {sureness(scope['accuracy'].alpha or 0)}."
        ),
    ]


WORDING = dict.fromkeys(_FIGURES, _figure)
