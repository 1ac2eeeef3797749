"""A plan: everything that a run depends on, frozen before anything is asked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from trueplumb import __version__
from trueplumb.evidence.formats import Stored

PLAN_FORMAT = 2


class PlanRecord(Stored):
    """The content of plan.json. `method` rises when the same inputs would give other figures."""

    NOUN = "plan"

    format: int = PLAN_FORMAT
    trueplumb: str = __version__
    instrument: str
    method: int
    subject: str
    settings: dict[str, Any]
    sha256: dict[str, str]

    def to_bytes(self) -> bytes:
        """Return plan.json."""
        return self.model_dump_json(indent=1).encode() + b"\n"


@dataclass(frozen=True)
class Plan:
    """A plan's record, and the content of the files under inputs/."""

    record: PlanRecord
    inputs: Mapping[str, bytes]

    @classmethod
    def of(
        cls,
        instrument: str,
        method: int,
        subject: str,
        inputs: Mapping[str, bytes],
        settings: dict[str, Any],
    ) -> Self:
        """Freeze inputs and settings, in today's format."""
        record = PlanRecord(
            instrument=instrument,
            method=method,
            subject=subject,
            settings=settings,
            sha256=hashes(inputs),
        )
        return cls(record, inputs)

    @property
    def instrument(self) -> str:
        """The name of the instrument that derives this plan's findings."""
        return self.record.instrument


def hashes(inputs: Mapping[str, bytes]) -> dict[str, str]:
    """Return each input's SHA-256."""
    return {name: hashlib.sha256(inputs[name]).hexdigest() for name in sorted(inputs)}
