"""Checks: how they are written, what they ask the judge, and how its answers become verdicts."""
