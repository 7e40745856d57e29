"""Training on many ranks: on one machine, or over MPI."""
