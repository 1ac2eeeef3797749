"""Signs that a change bears on something that no probe compared. Each rules HOLDS out."""
