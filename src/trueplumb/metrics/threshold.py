"""Going: see the board."""

from trueplumb.metrics.figures import aurc as aurc
