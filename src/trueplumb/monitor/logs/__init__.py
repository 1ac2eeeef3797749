"""A log of production, or a file of late labels, to the rows that a watch keeps."""
