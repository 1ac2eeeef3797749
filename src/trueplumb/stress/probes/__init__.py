"""What is asked about an item: the probes, and the changed texts and questions in them."""
