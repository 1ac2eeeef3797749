"""Statistics of acting on an answer or escalating it."""
