"""What the stress suites and the canary catch, the generators' difficulty, and speed."""
