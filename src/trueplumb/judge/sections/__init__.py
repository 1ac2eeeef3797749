"""The sentences, tables and plots of a judge's run."""
