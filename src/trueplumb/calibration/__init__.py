"""Are a model's probabilities honest on your rows?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.calibration.api import compare, labelling, measure, policy_of, threshold

__all__ = ["compare", "labelling", "measure", "policy_of", "threshold"]
__getattr__, __dir__ = lazy_api(__name__)
