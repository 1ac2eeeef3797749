"""The kinds of each library's objects. A file's `MAKERS` give them by form; see `registry`."""
