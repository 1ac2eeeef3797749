"""Identity's error rates and speed, on public archives of responses."""
