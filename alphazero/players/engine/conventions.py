"""What our referee and our engine agree on beyond the Gomocup protocol. Other programs need know none of it."""

START_SECONDS_VARIABLE = "GOMOKU_ZERO_START_SECONDS"
"""The environment variable in which a manager says how long it will wait for the answer to `START`."""

UNSEARCHED = "the player was not ready in time, so this move is made without a search"
"""The `MESSAGE` that comes before such a move, so that a referee can count them."""
