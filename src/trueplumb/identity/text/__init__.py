"""What is read from a text: its style, its subject, its twins, and whether it is an error."""
