"""Play scripted scenarios against chat models, to make transcripts."""
