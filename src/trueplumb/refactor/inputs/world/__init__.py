"""The steps around a call: uses of its result, replies to its requests, and ways to enter it."""
