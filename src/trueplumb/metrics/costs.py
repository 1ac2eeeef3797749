"""Going: see the board."""

PER = 10_000
