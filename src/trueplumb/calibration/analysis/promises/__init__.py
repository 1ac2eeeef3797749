"""Promises of precision, recall and false-positive rate: sought, and checked."""

from trueplumb.calibration.analysis.promises.checks import checked_promises
from trueplumb.calibration.analysis.promises.questions import require_yes_no
from trueplumb.calibration.analysis.promises.search import sought_promises

__all__ = ["checked_promises", "require_yes_no", "sought_promises"]
