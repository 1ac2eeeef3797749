"""Where the code runs: confined interpreters, here or at Nebius, and the jobs that they take."""
