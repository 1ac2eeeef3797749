"""Does a shipped policy still keep its promise?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.monitor.api import Monitor, measure

__all__ = ["Monitor", "measure"]
__getattr__, __dir__ = lazy_api(__name__)
