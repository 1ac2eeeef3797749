"""What the stress instrument adds to the page."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from trueplumb.engine.watcher import Quiet
from trueplumb.errors import InputError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.page import OpenRun, Page, Preview
from trueplumb.runs.runner import start
from trueplumb.stress.findings import WorstCase
from trueplumb.stress.generators import TASKS
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.options import StressOptions
from trueplumb.stress.plan import Inputs
from trueplumb.stress.suites import SUITES

_MOST_PAIRS = 100


def pairs(run: OpenRun, finding: Annotated[int, Field(ge=0)]) -> dict[str, Any]:
    """Return more of the items that broke than the finding at a place holds."""
    for saved in finished_findings(run.bundle).findings[finding : finding + 1]:
        for fresh in run.kept(_with_more_pairs):
            case, is_same = WorstCase.of(fresh), (fresh.id, fresh.scope) == (saved.id, saved.scope)
            if is_same and case.worst == WorstCase.of(saved).worst:
                return {"items": [pair.dump() for pair in case.witnesses], "most": _MOST_PAIRS}
    raise InputError(
        f"This finding does not follow from the answers. See: trueplumb verify {run.bundle.name}"
    )


def _with_more_pairs(bundle: Bundle) -> list[Finding]:
    return INSTRUMENT.worded(INSTRUMENT.derive(bundle.plan(), bundle.ledger(), _MOST_PAIRS))


class StressPage(Page):
    """The tasks and the suites to choose from, and the pairs of answers that broke."""

    views: ClassVar = {"pairs": pairs}

    def preview(
        self, instrument: Instrument[Any], options: StressOptions, preview: Preview
    ) -> None:
        """Add how a file of items is read, and what asking them would cost."""
        preview.asks = True
        plan = instrument.plan(options)
        if options.sources and plan.record.settings["models"]:
            preview.take_reading(Inputs.of(plan).reading)
        preview.take_estimates(start(instrument, plan, options, Quiet()))

    def health(self, _: Any) -> dict[str, Any]:
        """Name the tasks, and say what each suite asks."""
        return {"tasks": list(TASKS), "suites": SUITES}


PAGE = StressPage()
