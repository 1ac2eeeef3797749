"""Did the model that an archive of responses is credited to write it?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.identity.api import Model, certify, describe, fit, load, score

__all__ = ["Model", "certify", "describe", "fit", "load", "score"]
__getattr__, __dir__ = lazy_api(__name__)
