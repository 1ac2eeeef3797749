"""Are a model's probabilities honest on these labelled rows, and where should it be trusted?"""

from trueplumb.calibration.api import compare, measure, threshold
from trueplumb.calibration.revision import policy_of

__all__ = ["compare", "measure", "policy_of", "threshold"]
