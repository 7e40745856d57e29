"""Train, play and rate gomoku and renju players."""
