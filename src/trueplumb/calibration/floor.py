"""What a perfect model scores on a number of rows, for when only summary figures are at hand."""

import numpy as np
from scipy import special

from trueplumb import phrases
from trueplumb.calibration.commands import FloorOptions
from trueplumb.calibration.findings import FloorDetails
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding, Findings, Floor
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, figure, percent
from trueplumb.report.sections import Notes, Paragraph, Ruling, ScreenSection
from trueplumb.runs.command import Reply
from trueplumb.stats.calibration.ece import equal_width_edges, fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.sample_size import rows_for_perfect_model
from trueplumb.stats.tails import reference_from_draws

# The sum of the Beta law's parameters. At 80% accuracy, most confidences lie in 0.5 to 0.98.
_CONCENTRATION = 6.0


def floor(options: FloorOptions, _: Watcher) -> Reply:
    """Do the command's work."""
    settings = MeasureSettings.from_options(options)
    findings = floor_findings(options.rows, options.accuracy, options.ece, settings)
    return Reply(_screen(findings, settings.bins), Findings(run=None, findings=findings))


def floor_findings(
    rows: int, accuracy: float, ece: float | None, settings: MeasureSettings
) -> list[Finding]:
    """Return the floor for confidences spread around the accuracy, and read `ece` on it."""
    levels = np.linspace(0, 1, 20_001)
    quantiles = special.betaincinv(
        accuracy * _CONCENTRATION, (1 - accuracy) * _CONCENTRATION, levels
    )
    confidence = np.interp((np.arange(rows) + 0.5) / rows, levels, quantiles)
    forecasts = Forecasts.rounded_to(None, confidence, np.zeros(rows, dtype=bool))
    bins = fill_bins(forecasts, equal_width_edges(settings.bins), settings.rng("ece"))
    reference = reference_from_draws(bins.perfect_ece(), ece or 0.0)
    floor = Floor(mean=reference.mean, p95=reference.p95)
    text = (
        f"On {counted(rows, 'row')} at {percent(accuracy)} accuracy, a perfect model scores an ECE "
        f"of about {figure(floor.mean)}, and up to {figure(floor.p95)}."
    )
    needed = None
    if settings.tolerance:
        needed = rows_for_perfect_model(bins, tolerance=settings.tolerance, alpha=settings.alpha)
        text += f" It needs about {needed:,} rows to show that it is within {settings.tolerance:g}."
    details = FloorDetails(
        accuracy=accuracy, bins_asked=settings.bins, tolerance=settings.tolerance
    )
    p_value = None if ece is None else reference.p_value
    figures = Finding(
        id="ece",
        scope={"type": "choice"},
        value=ece,
        n=rows,
        floor=floor,
        p_value=p_value,
        rows_needed=needed,
        text=text,
        details=details.dump(),
    )
    if ece is None or p_value is None:
        return [figures]
    fails = p_value <= settings.alpha
    reach = "more than" if fails else "within what"
    said = f"An ECE of {ece:g} is {reach} a perfect model scores by luck"
    reading = {
        "id": "departure",
        "verdict": "FAILS" if fails else "INCONCLUSIVE",
        "alpha": settings.alpha,
        "text": f"{said} ({phrases.p_value(p_value)}).{'' if fails else ' This is not a pass.'}",
    }
    return [figures, figures.model_copy(update=reading)]


def _screen(findings: list[Finding], bins: int) -> list[ScreenSection]:
    ece, last = findings[0], findings[-1]
    assumed = (
        f"This assumes {bins} equal-width bins and a usual spread of "
        "confidences. For the floor of your own rows, run: trueplumb calibration FILE"
    )
    head = Ruling(last.verdict, last.text, [ece.text]) if last.verdict else Paragraph(ece.text)
    return [head, Notes([assumed])]
