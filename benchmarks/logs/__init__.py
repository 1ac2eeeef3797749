"""Other tools' logs: real runs of the tools, and the speed of reading."""
