"""Inputs for the code under test: what kinds it takes, and how to draw, vary and shrink them.

A value is written as Python, and is only ever built inside the sandbox.
"""
