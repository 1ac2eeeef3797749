"""What a probe needs of one library, or of one sort of object. `names` offers each to probes."""
