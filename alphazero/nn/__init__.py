"""The network, and the backends that evaluate it."""
