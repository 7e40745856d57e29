"""Training data: the fields that self-play records, the games that hold them, their targets and the replay buffer."""
