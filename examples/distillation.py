"""A `conv` model teaches a line network: how a large network from a GPU becomes a fast player for a CPU.

The student plays its own games, and the teacher's policy and value are the targets of their positions. With a real
teacher, that is one command:

    gomoku-zero train freestyle15 --set teacher.model=runs/gpu15
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from alphazero import load_model, selfplay_games, train

with TemporaryDirectory() as folder:
    settings = {"run.games": 300, "rating.share": 0}
    teacher = train("smoke", Path(folder, "teacher"), settings=settings | {"network.kind": "conv"})
    student = train("smoke", Path(folder, "student"), settings=settings | {"teacher.model": teacher.model})

    # The student has never seen the teacher's own games.
    boards = [game.record.board(ply) for game in selfplay_games(teacher.run) for ply in game.searched]
    taught, learned = (load_model(result.model).evaluate(boards).values for result in (teacher, student))
    print(f"the student's values correlate with the teacher's by {np.corrcoef(taught, learned)[0, 1]:.2f}")
