"""The layouts that a table of predictions may have."""
