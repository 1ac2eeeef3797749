"""The engine under load, and how well it notices that cached answers are stale."""
