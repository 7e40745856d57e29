"""Tree search over many games at once. Internal: scripts use the players of `alphazero`."""
