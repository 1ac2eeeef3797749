"""Does this rewritten Python still behave as before?"""

from trueplumb.refactor.api import measure

__all__ = ["measure"]
