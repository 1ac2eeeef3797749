"""The errors that end a session."""

from trueplumb.engine.session import ChangedError, MisreadError

__all__ = ["ChangedError", "MisreadError"]
