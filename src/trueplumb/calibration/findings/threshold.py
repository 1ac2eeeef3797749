"""The details of a threshold, and of what it would automate."""

from typing import Literal

from trueplumb.calibration.findings.slices import Gaps, SliceName
from trueplumb.metrics.findings import Overlap, Sparse


class SliceErrors(SliceName):
    """What a threshold does in one slice. That is `too_small` if no threshold could pass it."""

    automated: int
    errors: int
    rows: int | None = None
    too_small: bool = False


class ThresholdDetails(Gaps):
    """What a threshold does here. Its promise is for every slice `by` these columns.

    With a threshold `per` slice or class, `thresholds` has each one's; None acts on no row there.
    The counts are of rows, and the shares are by weight.
    """

    max_error: float
    after_map: bool
    coverage: float
    automated: int
    errors: int
    observed_error: float | None
    error_without_cut: float
    slices: list[SliceErrors] = []
    by: list[str] = []
    unscored: int = 0
    weakest: SliceErrors | None = None
    of_policy: bool = False
    lowest_cut: float | None = None
    per: str | None = None
    thresholds: dict[str, float | None] = {}
    each: list[SliceErrors] = []
    weighted: bool = False


class PromiseDetails(ThresholdDetails):
    """Of a threshold that was sought. Always answering `blind_label` would keep the limit too."""

    hindsight_coverage: float
    lowest_error: float | None
    lowest_coverage: float | None = None
    held_out: bool = False
    grouped: bool = False
    blind_label: str | None = None
    blind_error: float | None = None


class CheckDetails(ThresholdDetails):
    """Of a policy's threshold. The limit is the one that it `promised`, or another."""

    error_bounds: list[float] = []
    promised: bool = False
    overlap: Overlap = None


class UnlabelledDetails(Sparse):
    """What a threshold would automate, and the `lines` to label. It `waits` on an open verdict."""

    more_rows: int
    sheet_rows: int
    lines: list[int]
    cut_of: Literal["threshold", "cascade", "lowest_error", "flag", "policy"] | None = None
    per: str | None = None
    reviewed: float | None = None
    automated: int | None = None
    labelled_coverage: float | None = None
    shifted: bool = False
    waits: bool = False
    reused: bool = False
