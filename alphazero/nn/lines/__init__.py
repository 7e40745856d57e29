"""The line network: a residual network whose messages run along the rows in which a five can still be made.

Its *points* are the empty cells near a stone. A *window* is five cells in a row that hold stones of one side at most;
its *kind* says whose and how many. In each block a point receives the messages of the other points in its windows,
each multiplied by a learned *gate* that depends on the window's kind, or on its exact pattern of stones. No weight
depends on a direction, so the network is equivariant under every symmetry of the board.

`network.py` defines it in PyTorch. `cpu/` holds kernels that compute the same function faster on a CPU.
"""
