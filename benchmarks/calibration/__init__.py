"""Calibration's error rates, power and speed, on simulated models and on public files."""
