"""A user's file, frame or arrays, to a table, records or a document.

`file` gives bytes and text, `reader` a table, `records` a record at a time, and `documents` the
small files that are written by hand. The other modules each serve one format.
"""
