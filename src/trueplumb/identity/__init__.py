"""Did the model that an archive of responses is credited to write it?"""

from trueplumb.identity.api import describe, fit, score
from trueplumb.identity.model import Model, load

__all__ = ["Model", "describe", "fit", "load", "score"]
