"""Rows that may have any number of true labels. Each label is a yes/no question."""
