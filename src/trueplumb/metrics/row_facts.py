"""Going: see the board."""

from trueplumb.metrics.rows import rows_read as rows_read
