"""A confidence from any chat model: stated, from several samples, or from a field's tokens."""
