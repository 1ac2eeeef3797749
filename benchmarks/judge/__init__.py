"""The judge's error rates by simulation, and the local judges against labels."""
