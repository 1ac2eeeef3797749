"""Rows to the findings that two or more instruments need."""
