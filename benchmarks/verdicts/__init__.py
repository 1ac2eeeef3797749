"""The error rate of every verdict, as the table of docs/error-rates.md."""
