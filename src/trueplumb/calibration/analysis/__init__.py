"""Predictions to the findings that only calibration has."""
