"""From the answers to numbers and verdicts: the arrays, the claims, and what all suites share."""
