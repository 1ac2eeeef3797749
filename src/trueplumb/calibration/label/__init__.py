"""The labelling loop: what to label next, and verdicts that stay valid whenever one stops."""
