"""Does this rewritten Python still behave as before?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.refactor.api import measure

__all__ = ["measure"]
__getattr__, __dir__ = lazy_api(__name__)
