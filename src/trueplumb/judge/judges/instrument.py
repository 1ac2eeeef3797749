"""The comparison as an instrument. It asks no model."""

from collections.abc import Sequence

from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.judges import sections
from trueplumb.judge.judges.analysis import compared
from trueplumb.judge.judges.plan import Pair, Settings, paired
from trueplumb.judge.options import Tolerated
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.runs.instrument import Instrument

_PAIRS_FILE = "pairs.jsonl"


class Judges(Instrument[Tolerated]):
    """Where do two judges differ?"""

    name, method, options = "judges", 2, Tolerated
    worded, sections = staticmethod(sections.worded), staticmethod(sections.document)

    def plan(self, _: Tolerated) -> Plan:
        """Refuse, since the plan is made of two runs."""
        raise UsageError("Name two runs of a judge: trueplumb compare OLD NEW")

    def plan_of(
        self, names: Sequence[str], runs: Sequence[Judged], measure: MeasureSettings
    ) -> Plan:
        """Plan the comparison of two named runs."""
        Tolerated(tolerance=measure.tolerance)  # refuses 0
        pairs, settings = paired(names, runs, measure)
        inputs = {_PAIRS_FILE: as_lines(pairs, whole=True)}
        return self.frozen(" and ".join(names), inputs, settings.model_dump(mode="json"))

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Rule on each check."""
        pairs = list(map(Pair.model_validate_json, plan.inputs[_PAIRS_FILE].splitlines()))
        return compared(pairs, Settings.model_validate(plan.record.settings))


INSTRUMENT = Judges()
