"""The files that a run hands over: evidence, pins, a patch and a pull request."""
