"""The details of promises about flagging rows: `precision`, `recall` and `fpr`."""

from collections.abc import Mapping
from typing import Any, Literal

from trueplumb.calibration.findings.slices import Gaps, SliceName
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import Overlap, Sparse

Rate = Literal["precision", "recall", "fpr"]
# The option that asks for each, which is its key in a policy too.
RATES: dict[Rate, str] = {"precision": "min_precision", "recall": "min_recall", "fpr": "max_fpr"}


class Flagged(Sparse):
    """What a threshold flags here. The counts are of rows, and the shares are weighted."""

    rows: int
    yes: int
    share: float
    precision: float | None
    recall: float | None
    fpr: float | None


class Band(Sparse):
    """Block where P(yes) is at least `block`, allow where it is under `allow`, review the rest.

    None blocks, or allows, no row. Where one threshold keeps every promise, the two are equal.
    """

    allow: float | None
    block: float | None
    reviewed: float = 0.0


class OwnThreshold(Sparse):
    """The threshold of one slice or class, and the band of all its promises."""

    name: str
    threshold: float | None
    band: Band
    flagged: Flagged | None = None


class Obstacle(SliceName):
    """The slice that stands most in the way. Of its `rows` that count, so many are `kept` right."""

    kept: int | None = None
    rows: int


class Curve(Sparse):
    """Each figure at each of some thresholds."""

    threshold: list[float]
    precision: list[float]
    recall: list[float]
    fpr: list[float]


class RateDetails(Gaps):
    """One promise about the class `positive`. It holds `together` with those, each rate's limit.

    With a threshold `per` slice or class, `each` takes the place of `band` and `flagged`.
    `reachable` is the best limit that these rows could promise instead. A policy's promise is
    checked by `bounds` on its true rate.
    """

    limit: float
    together: dict[Rate, float]
    positive: str | None
    after_map: bool
    yes_rows: int
    no_rows: int
    base_rate: float | None = None
    band: Band | None = None
    flagged: Flagged | None = None
    per: str | None = None
    each: list[OwnThreshold] = []
    by: list[str] = []
    unscored: int = 0
    weakest: Obstacle | None = None
    reachable: float | None = None
    curve: Curve | None = None
    held_out: bool = False
    grouped: bool = False
    weighted: bool = False
    of_policy: bool = False
    promised: bool = False
    bounds: list[float] = []
    overlap: Overlap = None


def flag_of(findings: Mapping[str, Finding]) -> dict[str, Any] | None:
    """Return what a policy's rule keeps of the promises among these findings, if there are any."""
    if (id_ := next(filter(findings.__contains__, RATES), None)) is None:
        return None
    rate = RateDetails.of(findings[id_])
    ends: dict[str, Any] = {
        key: getattr(rate.band, end)
        if rate.band
        else {own.name: getattr(own.band, end) for own in rate.each}
        for key, end in (("yes_from", "block"), ("no_below", "allow"))
    }
    limits = {option: rate.together.get(name) for name, option in RATES.items()}
    return ends | {"after_map": rate.after_map} | limits
