"""The choices that a calibration verdict depends on."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from trueplumb.evidence.plan import PlanRecord
from trueplumb.options import Options

TOLERANCE = 0.05
# Where an outcome is in under this share of the rows, a model that ignores it is within the
# default tolerance, or nearly. Its count must then be within a factor of what was expected.
RARE, FACTOR = 0.1, 1.5
_Settings = TypeVar("_Settings")


@dataclass(frozen=True)
class MeasureSettings:
    """The tolerance on ECE, the error rate of each verdict, the bins and the seed."""

    tolerance: Annotated[float, Field(ge=0, lt=1)] = TOLERANCE
    alpha: Annotated[float, Field(ge=1e-4, le=0.25)] = 0.05
    bins: Annotated[int, Field(ge=1, le=1_000)] = 10
    equal_count: bool = False
    seed: Annotated[int, Field(ge=0)] = 0
    tolerance_given: bool = False

    @classmethod
    def of(cls, record: PlanRecord) -> Self:
        """Read a plan's settings."""
        return checked(cls, record.settings.get("measure", {}))

    @classmethod
    def from_options(cls, options: Options) -> Self:
        """Take those of the settings that the options have."""
        return cls().changed(**{f.name: getattr(options, f.name, None) for f in fields(cls)})

    def changed(self, **given: Any) -> Self:
        """Return these with the settings that a user gives now. None changes nothing."""
        given = {name: value for name, value in given.items() if value is not None}
        return replace(self, tolerance_given=self.tolerance_given or "tolerance" in given, **given)

    @property
    def factor(self) -> float | None:
        """How far a rare outcome's count may be off; None if the user's tolerance rules alone."""
        return None if self.tolerance_given or self.tolerance != TOLERANCE else FACTOR

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a stream of its own for each purpose, so that no figure moves another."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def checked(kind: type[_Settings], stored: object) -> _Settings:
    """Hold a plan's settings to their types and limits, since its file may have been edited."""
    try:
        return TypeAdapter(kind).validate_python(stored)
    except ValidationError as error:
        name, *_ = (*error.errors()[0]["loc"], "settings")
        raise PlanRecord.damaged("plan.json", f"`{name}` has a value that is not allowed") from None
