"""Does this rewritten Python still behave as before?"""

from trueplumb.refactor.library import measure

__all__ = ["measure"]
