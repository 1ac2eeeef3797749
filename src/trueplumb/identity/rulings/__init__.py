"""Rulings, the chain that keeps them, and their certificates."""
