"""The line network: a residual network whose messages run along the rows in which a five can still be made.

Its *points* are the empty points near a stone. A *window* is five points in a row that hold stones of one side at
most; its *kind* says whose and how many. In each block a point hears from the other points of its windows, through a
gate for each kind, or for each pattern of stones. No weight knows a direction, so the network is the same under every
symmetry of the board.
"""
