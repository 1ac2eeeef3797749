"""Two judges side by side, on the conversations and checks that their runs share."""
