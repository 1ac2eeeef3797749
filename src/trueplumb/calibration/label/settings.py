"""What a labelling loop is to settle."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from trueplumb.errors import UsageError
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.spelling import named

_Share = Annotated[float, Field(gt=0, lt=1)]
PROMISES = ("max_error", "min_precision", "min_recall", "max_fpr")


@dataclass(frozen=True)
class LoopSettings(MeasureSettings):
    """With `trust`, the rows are a judge's, which needs that sensitivity and specificity.

    With `random_labels`, the labels that came with the rows are a simple random sample of them.
    """

    max_error: _Share | None = None
    min_precision: _Share | None = None
    min_recall: _Share | None = None
    max_fpr: _Share | None = None
    trust: _Share | None = None
    random_labels: bool = False

    def __post_init__(self) -> None:
        if not self.tolerance:
            raise UsageError(
                f"No number of labels shows an ECE of exactly 0. Give {named('tolerance')} above 0."
            )
        if self.equal_count:
            raise UsageError(
                f"The loop's bins have equal widths. Leave out {named('equal_count')}."
            )
        others = [name for name in PROMISES if getattr(self, name) is not None]
        if self.trust is not None and (others := others + ["tolerance"] * self.tolerance_given):
            raise UsageError(
                f"{named('trust')} validates a judge's verdicts as they are, and "
                f"{named(others[0])} is about probabilities. Give one of them."
            )

    @property
    def is_about_yes(self) -> bool:
        """Whether these need the probability of one class."""
        return any((self.min_precision, self.min_recall, self.max_fpr, self.trust))
