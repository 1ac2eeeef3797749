"""The errors that trueplumb raises on purpose. Each says where, what, and what to do."""

import errno


class TrueplumbError(Exception):
    """The root of every error that is about the input or the setting, not a fault of ours."""


class InputError(TrueplumbError, ValueError):
    """A file or an array cannot be used as it is."""


class EmptyError(InputError):
    """A file holds no rows, and nothing that could be a broken one."""


class UsageError(TrueplumbError, ValueError):
    """A flag or an argument has a value that makes no sense."""


class ModelUnavailableError(TrueplumbError):
    """A model cannot be reached, downloaded or used."""


class StoppedError(TrueplumbError):
    """A run stopped before it had every answer. What it had is recorded."""


class CancelledError(StoppedError):
    """The user stopped a run."""


def told(error: TrueplumbError | OSError | MemoryError) -> str:
    """Return what a user is told of an error, be it ours or the system's."""
    if isinstance(error, MemoryError):
        return "There is not enough memory for this input. Measure a sample of its rows."
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        remedy = "Make room" if error.errno == errno.ENOSPC else "Fix that"
        return f"{where}{error.strerror}. {remedy}, and run the command again."
    return str(error)
