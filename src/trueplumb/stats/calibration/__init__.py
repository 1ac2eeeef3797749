"""Statistics of how well probabilities match their outcomes."""
