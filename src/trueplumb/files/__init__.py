"""A user's file, frame or arrays, to a table."""
