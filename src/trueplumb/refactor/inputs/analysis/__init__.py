"""Read from the text of a program how it uses its values. Nothing is run."""
