"""Playing and studying: the game logic, and its two faces, `text` and `window`. Only `window` imports pygame.

Nothing here imports Numba at the top of a module, so that the window can show while the kernels load.
"""
