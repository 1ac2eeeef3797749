"""Did these conversations meet my checks, and can I trust the judge?"""

from typing import TYPE_CHECKING

from trueplumb.lazy import lazy_api

if TYPE_CHECKING:
    from trueplumb.judge.api import compare, corrected_rate, learn, measure

__all__ = ["compare", "corrected_rate", "learn", "measure"]
__getattr__, __dir__ = lazy_api(__name__)
