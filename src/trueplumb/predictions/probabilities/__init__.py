"""What the layouts share: where probabilities are, their scale, and their classes."""
