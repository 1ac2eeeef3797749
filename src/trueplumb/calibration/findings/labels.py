"""The details of a verdict on all the labels of multi-label rows."""

from trueplumb.metrics.findings import Sparse

# The scope of one label's findings has the first key, and that of a verdict on all has the second.
LABEL, ALL_LABELS = "label", "labels"


class LabelsDetails(Sparse):
    """The labels by their verdict, from the worst. Those `unmeasured` have no row to score."""

    failing: list[str]
    undecided: list[str]
    holding: list[str]
    unmeasured: list[str]
