"""From an archive and a model to the scores that a plan freezes."""
