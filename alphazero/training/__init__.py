"""The training loop and its parts."""

import os

# OpenMP reads this when torch is first imported. By default its threads spin while they wait for each other, and so
# one busy core slows the learner many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
