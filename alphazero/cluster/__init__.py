"""Training on many ranks, over MPI."""
