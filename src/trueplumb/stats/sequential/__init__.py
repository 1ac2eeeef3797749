"""Tests by betting, which stay valid however often one looks and whenever one stops."""
