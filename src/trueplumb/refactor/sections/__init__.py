"""The sentences of the findings, and their layout."""
