"""The details of a comparison of several signals of how sure an answer is."""

from typing import Literal

from trueplumb.metrics.findings import Sparse

# A signal is surer when it is higher, or lower; or it is the probability of yes.
Sense = Literal["higher", "lower", "yes"]


class Signal(Sparse):
    """One signal on the held-out rows. Its `threshold` is in its own unit, and keeps the limit.

    `hindsight` is the share that could have been automated there, which promises nothing.
    """

    name: str
    sense: Sense
    accuracy: float
    auroc: float | None
    bounds: list[float] = []
    automated: float | None = None
    hindsight: float | None = None
    threshold: float | None = None


class SignalsDetails(Sparse):
    """The signals were chosen on `chosen_on` rows, and are listed as those rows rank them.

    `margin` bounds the first one's AUROC less that of its closest `rival`. With no `signals`, the
    rows were too few, or had too few mistakes.
    """

    names: list[str]
    chosen_on: int = 0
    signals: list[Signal] = []
    ranks_best: str | None = None
    rival: str | None = None
    margin: list[float] = []
    max_error: float | None = None
    automates_most: str | None = None
    asked: bool = False
