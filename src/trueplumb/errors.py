"""The errors that trueplumb raises on purpose. Each says where, what, and what to do."""


class TrueplumbError(Exception):
    """The root of every error that is about the input or the setting, not a fault of ours."""


class InputError(TrueplumbError, ValueError):
    """A file or an array cannot be used as it is."""


class UsageError(TrueplumbError, ValueError):
    """A flag or an argument has a value that makes no sense."""


class ModelUnavailableError(TrueplumbError):
    """A model cannot be reached, downloaded or used."""


class StoppedError(TrueplumbError):
    """A run stopped before it had every answer. What it had is recorded."""


class CancelledError(StoppedError):
    """The user stopped a run."""
