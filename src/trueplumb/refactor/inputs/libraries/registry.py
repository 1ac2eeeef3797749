"""Which library makes each form of value, and how likely its use makes a value one of theirs."""

from trueplumb.refactor.inputs.libraries import arrays, databases, fakes, frames, standard
from trueplumb.refactor.inputs.uses import Use

MAKERS = {**fakes.MAKERS, **arrays.MAKERS, **frames.MAKERS, **databases.MAKERS, **standard.MAKERS}


def scores(use: Use) -> dict[str, float]:
    """Return the evidence for each of these forms. Plain data scores up to about 12."""
    return fakes.scores(use) | standard.scores(use) | frames.scores(use) | databases.scores(use)
