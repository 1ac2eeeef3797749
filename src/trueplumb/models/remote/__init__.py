"""Models behind an HTTP address: a class for each wire format."""
