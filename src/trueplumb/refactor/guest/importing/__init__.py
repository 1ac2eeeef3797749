"""What helps an interpreter to import a real application, and to do so quickly."""
