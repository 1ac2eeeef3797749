"""Get requests answered: under a budget, through a cache, here or on a cluster."""
