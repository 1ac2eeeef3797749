"""Where do a model's answers break: under rewording, noise, scale or batching?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.stress.api import Change, compare, drift, generate, measure

__all__ = ["Change", "compare", "drift", "generate", "measure"]
__getattr__, __dir__ = lazy_api(__name__)
