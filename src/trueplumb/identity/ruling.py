"""A ruling: one verdict with all that it depends on, named by its content."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

RULING_FORMAT = 1
# The share of responses that may repeat the reference without a word on it.
WORTH_SAYING = 0.2


class Ruling(BaseModel):
    """What was ruled of one route's responses in one window. It holds no time and no path."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = RULING_FORMAT
    verdict: Literal["SAME-PRODUCER", "SUBSTITUTED", "UNDETERMINED"]
    reasons: list[str]
    route: str
    window: str | None
    task: str | None
    scored_as: str | None
    archive_sha256: str
    reading: str
    model: str
    model_version: int
    method: int
    candidates: list[str]
    far: float
    fraction: float
    alpha: float
    drift: float
    seed: int
    items: int
    requests: int
    failed_requests: int
    rows_left_out: int
    share: float | None
    share_at_least: float
    share_at_most: float
    least_share: float | None
    repeated: float
    substitute: str | None
    does_not_show: list[str]
    supersedes: str | None = None
    restates: str | None = None
    why: str | None = None


def canonical(content: Any) -> str:
    """Write JSON in one way only: sorted, compact and in ASCII."""
    return json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)


def sha256_of(content: Any) -> str:
    """Hash JSON by its canonical form."""
    return hashlib.sha256(canonical(content).encode()).hexdigest()


def ruling_id(content: dict[str, Any]) -> str:
    """Name a ruling by its content as it was stored, which a later format must not rewrite."""
    return f"tp-r-{sha256_of(content)[:24]}"
