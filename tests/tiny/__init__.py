"""Does a model find few enough of these lines rude?"""

from trueplumb.lazy import lazy_api

__all__ = ["measure"]
__getattr__, __dir__ = lazy_api(__name__)
