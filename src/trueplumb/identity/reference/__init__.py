"""The model of a set of routes: its fit, its file, its pinned corpus and the gate on it."""
