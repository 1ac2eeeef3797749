"""From verdicts and labels to findings: numbers, with no sentence."""
