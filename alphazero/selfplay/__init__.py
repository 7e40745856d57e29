"""Making games to learn from."""
