"""The drifts that refactor finds in pairs of programs, beside its peers."""
