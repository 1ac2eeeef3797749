"""Recalibrations: how each is applied and fitted, and how one is chosen."""
