"""The stages of a run: pin the original, test the pins, and search a candidate for drifts."""
