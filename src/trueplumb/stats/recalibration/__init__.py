"""Functions that correct probabilities, and how one is chosen."""
