"""The constants of the line network, which the PyTorch module and the CPU kernels share."""

WINDOW = 5
"""The cells in a window."""

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (-1, 1))

STEPS = tuple(step for step in range(1 - WINDOW, WINDOW) if step)
"""The steps along a line from a point to the cells that share a window with it."""

NEAR = 2
"""A point is an empty cell within this distance of a stone, or on an empty board within this distance of the centre."""

PROMISE = (1, 3, 9, 27, 81)
"""What a window with so many stones adds to the *promise* of its cells. `network.points` keeps the highest."""

FAR_LOGIT = -8.0
"""The policy's logit on a cell that is not a point. Further point heads give 0 there."""

STONE_WEIGHT, WINDOW_WEIGHT = 0.5, 0.25
"""A point's inputs count the stones next to it and the windows through it. These factors bring the counts near 1."""

POINT_WEIGHT = 1 / 32
"""The factor on the sum over all points, in the pooling."""
