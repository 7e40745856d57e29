"""An outside engine as a player, over the Gomocup protocol."""
