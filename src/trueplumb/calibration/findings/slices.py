"""The details of the findings about slices."""

from trueplumb.metrics.findings import Sparse


class SliceName(Sparse):
    """One value of one column."""

    by: str
    slice: str


class Gaps(Sparse):
    """Slices with no usable prediction, and columns that the rows should have been sliced by."""

    empty: list[SliceName] = []
    unsliced: list[str] = []


class SlicesDetails(Gaps):
    """The slices of one column."""

    slices: int
    holding: int
    departing: int
    family: int
    tolerance: float | None = None
    awaits_predictions: bool = False
