"""From frozen scores to figures and verdicts."""
