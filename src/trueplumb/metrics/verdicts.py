"""Going: see the board."""

from trueplumb.metrics.figures import departure as departure
