"""A table to typed rows of predictions and true labels."""
