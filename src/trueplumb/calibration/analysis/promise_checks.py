"""The check of a policy's promises."""

from trueplumb.calibration.analysis.promises import checked_promises as checked_promises
