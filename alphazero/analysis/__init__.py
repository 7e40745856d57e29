"""Studying games: reviews, the store of analysis, libraries, the explorer and puzzles. Nothing here draws."""
