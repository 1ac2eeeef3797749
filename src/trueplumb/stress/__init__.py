"""Where do a model's answers break: under rewording, noise, scale or batching?"""

from trueplumb.stress.library import generate, measure

__all__ = ["generate", "measure"]
