"""Repeated trials of the same tasks: how often all of them pass, and which tasks are flaky."""
