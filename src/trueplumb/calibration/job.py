"""What the user asked a calibration run to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.stored import Wishes
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.context import Context
from trueplumb.predictions.hints import Hints
from trueplumb.stats.arrays import Bools


@dataclass(frozen=True)
class Job:
    """`hints.gold` and `context.second` may each name a file instead of a column."""

    source: str
    options: CalibrationOptions
    hints: Hints = field(default_factory=Hints)
    settings: MeasureSettings = field(default_factory=MeasureSettings)
    wishes: Wishes = field(default_factory=Wishes)
    context: Context = field(default_factory=Context)
    sheet: str | None = None
    models: tuple[object, ...] = ()
    model_options: Mapping[str, str | None] = field(default_factory=dict)
    question: str | None = None
    examples: str | None = None
    unlabelled: str | None = None
    limit: int | None = None
    strict: bool = False
    makes_policy: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, o: CalibrationOptions) -> "Job":
        """Take the options."""
        return cls(
            o.file,
            o,
            Hints.of(o),
            MeasureSettings.from_options(o),
            Wishes(
                o.max_error,
                o.escalation_cost,
                o.error_cost,
                o.cost_matrix,
                o.cut_after_map,
                o.policy,
            ),
            Context(o.by, o.grouping, o.escalate_to.name if o.escalate_to else None),
            sheet=o.sheet,
            models=o.model,
            model_options=o.placement,
            question=o.question,
            examples=o.examples,
            unlabelled=o.unlabelled,
            limit=o.limit,
            strict=o.strict,
            makes_policy=o.save_policy is not None,
        )

    def sampled(self, n: int, reading: Reading) -> Bools:
        """Mark the rows that `limit` keeps."""
        if self.limit is None or self.limit >= n:
            return np.ones(n, dtype=bool)
        reading.notes.append(f"These are a random sample of the {n:,} usable rows (--limit).")
        return np.asarray(self.settings.rng("limit").permutation(n) < self.limit)
