"""Models behind an HTTP address: one file for each wire format."""
