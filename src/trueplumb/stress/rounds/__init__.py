"""Asking in rounds: where a check may stop, how far each has come, and what to ask next."""
