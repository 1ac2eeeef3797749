"""A judge that learns from labels, alone or on top of another."""
