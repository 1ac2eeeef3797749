"""The typed details of the findings that only calibration gives, a file for each topic."""
