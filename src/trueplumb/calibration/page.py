"""What calibration adds to the page: how a file is read, and a look into a finished run's rows."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, FiniteFloat, NonNegativeInt

from trueplumb.calibration.explorer import Explorer
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.policy_file import policy_of
from trueplumb.calibration.stored import reading_of
from trueplumb.engine.watcher import Quiet
from trueplumb.evidence.bundle import Bundle
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.page import OpenRun, Page, Preview
from trueplumb.runs.runner import start


def scopes(run: OpenRun) -> Any:
    """Return each scope's plots, figures and bins."""
    return run.kept(_explorer).overview()


def rows(run: OpenRun, scope: int, bin: int, start: NonNegativeInt = 0) -> Any:
    """Return some of the rows of one bin."""
    return run.kept(_explorer).rows_in(scope, bin, start)


def thresholds(
    run: OpenRun,
    scope: int,
    escalation_cost: FiniteFloat,
    error_cost: FiniteFloat | None = None,
    threshold: Annotated[float | None, Field(ge=0, le=1)] = None,
) -> Any:
    """Return what each threshold would automate, and at what cost."""
    return run.kept(_explorer).thresholds(scope, escalation_cost, error_cost, threshold)


def _explorer(bundle: Bundle) -> Explorer:
    return Explorer(bundle.plan(), bundle.ledger(), finished_findings(bundle).findings)


class CalibrationPage(Page):
    """Only the file tells whether a model is to be asked."""

    views: ClassVar = {"scopes": scopes, "rows": rows, "thresholds": thresholds}
    downloads: ClassVar = {"policy": lambda findings: policy_of(findings).to_json()}

    def preview(
        self, instrument: Instrument[Any], options: CalibrationOptions, found: Preview, /
    ) -> None:
        """Add how the file is read, and what any model would be asked."""
        found.asks = bool(options.model)
        plan = instrument.plan(options)
        found.take_reading(reading_of(plan))
        found.asks = bool(plan.record.settings["models"])
        found.take_estimates(start(instrument, plan, options, Quiet()))


PAGE = CalibrationPage()
