"""What a reviewer does with drifts: tell their kinds apart, and accept those that are meant."""
