"""What a perfect model scores on a number of rows, for when only summary figures are at hand."""

import numpy as np
from scipy import special

from trueplumb.calibration.commands import FloorOptions
from trueplumb.calibration.findings.figures import FloorDetails
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding, Findings, Floor
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, figure, p_value, percent
from trueplumb.report.sections import Notes, Paragraph, Ruling
from trueplumb.runs.command import Reply
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.sample_size import rows_for_perfect_model
from trueplumb.stats.tails import reference_from_draws

# The sum of the Beta law's parameters. At 80% accuracy, most confidences lie in 0.5 to 0.98.
_CONCENTRATION = 6.0


def floor(options: FloorOptions, _: Watcher) -> Reply:
    """Show the floor, with a verdict on any ECE that is given."""
    settings = MeasureSettings.from_options(options)
    findings = floor_findings(options.rows, options.accuracy, options.ece, settings)
    ece, last = findings[0], findings[-1]
    head = Ruling(last.verdict, last.text, [ece.text]) if last.verdict else Paragraph(ece.text)
    assumed = (
        f"This assumes {settings.bins} equal-width bins and a usual spread of confidences. For the "
        "floor of your own rows, run: trueplumb calibration FILE"
    )
    return Reply([head, Notes([assumed])], Findings(run=None, findings=findings))


def floor_findings(
    rows: int, accuracy: float, ece: float | None, settings: MeasureSettings
) -> list[Finding]:
    """Return the floor for confidences spread around the accuracy, and read `ece` on it."""
    levels = np.linspace(0, 1, 20_001)
    shape = accuracy * _CONCENTRATION, (1 - accuracy) * _CONCENTRATION
    confidence = np.interp(
        (np.arange(rows) + 0.5) / rows, levels, special.betaincinv(*shape, levels)
    )
    forecasts = Forecasts.rounded_to(None, confidence, np.zeros(rows, dtype=bool))
    bins = fill_bins(forecasts, equal_width_edges(settings.bins), settings.rng("ece"))
    reference = reference_from_draws(bins.perfect_ece(), ece or 0.0)
    tolerance, alpha = settings.tolerance, settings.alpha
    needed = rows_for_perfect_model(bins, tolerance=tolerance, alpha=alpha) if tolerance else None
    text = (
        f"On {counted(rows, 'row')} at {percent(accuracy)} accuracy, a perfect model scores an ECE "
        f"of about {figure(reference.mean)}, and up to {figure(reference.p95)}."
    )
    if needed is not None:
        text += f" It needs about {needed:,} rows to show that it is within {tolerance:g}."
    details = FloorDetails(accuracy=accuracy, bins_asked=settings.bins, tolerance=tolerance)
    figures = Finding(
        id="ece",
        scope={"type": "choice"},
        value=ece,
        n=rows,
        floor=Floor(mean=reference.mean, p95=reference.p95),
        p_value=None if ece is None else reference.p_value,
        rows_needed=needed,
        text=text,
        details=details.dump(),
    )
    if (p := figures.p_value) is None:
        return [figures]
    luck = f"a perfect model scores by luck ({p_value(p)})."
    verdict, text = "INCONCLUSIVE", f"An ECE of {ece:g} is within what {luck} This is not a pass."
    if p <= alpha:
        verdict, text = "FAILS", f"An ECE of {ece:g} is more than {luck}"
    ruling = {"id": "departure", "verdict": verdict, "alpha": alpha, "text": text}
    return [figures, figures.model_copy(update=ruling)]
