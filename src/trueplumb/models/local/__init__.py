"""Models that run in this process: one file for each provider, and for each part of one."""
