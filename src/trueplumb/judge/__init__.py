"""Did these conversations meet my checks, and can I trust the judge?"""

from trueplumb.judge.api import corrected_rate, measure

__all__ = ["corrected_rate", "measure"]
