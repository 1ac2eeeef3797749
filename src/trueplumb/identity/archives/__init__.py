"""From a file, a saved run or a list to rows of responses, each with its route and window."""
