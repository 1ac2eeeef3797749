"""Prices, estimates, consent and the ceiling."""
