"""Marking a network on an exam."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from alphazero.data.games import Games
from alphazero.data.planes import batches_of_planes, on_empty_points
from alphazero.nn.backend import open_backend
from alphazero.nn.model import SHIPPED, Model
from alphazero.system.storage import read_arrays, write_arrays
from gomoku.errors import unknown

_VERSION = 1
_FOLDER = SHIPPED.parent / "exams"
_BLUNDER = 0.4


class Marks(NamedTuple):
    """How a network's raw answers compare with an exam's labels. For all but `positions`, lower is better."""

    positions: int
    value_error: float
    """The root mean square error of its value, which lies in [-1, 1]."""

    value_blunders: float
    """The share of positions in which its value is off by more than 0.4."""

    policy_regret: float
    """The mean value that its likeliest move loses against the best one."""


def mark(model: Model, exam: Games, device: str = "auto") -> Marks:
    """Evaluate every position of an exam. A move with no label counts as the worst of those that have one."""
    backend, labels, moves = open_backend(model, device), exam["value"][exam.searched], exam.by_point("root_value")
    values, choices = np.empty(len(labels), np.float32), np.empty(len(labels), np.int64)
    for batch, planes in batches_of_planes(exam, model.architecture.features):
        logits, values[batch] = backend(planes)
        choices[batch] = on_empty_points(logits, planes).argmax(1)
    owners = np.repeat(np.arange(len(labels)), moves.counts)
    gained = np.minimum.reduceat(moves.values, np.flatnonzero(np.diff(owners, prepend=-1))).astype(np.float32)
    chosen = moves.points == choices[owners]
    gained[owners[chosen]] = moves.values[chosen]
    errors = np.abs(values - labels)
    return Marks(
        len(labels),
        float(np.sqrt(np.mean(errors**2))),
        float(np.mean(errors > _BLUNDER)),
        float(np.mean(labels - gained)),
    )


def shipped_exam(rule: str) -> Games:
    """Return the 15x15 exam of a rule."""
    exams = {path.stem: path for path in sorted(_FOLDER.glob("*.safetensors"))}
    if rule not in exams:
        raise unknown("exam", rule, exams)
    return Games.of(**read_arrays(exams[rule], "exam", _VERSION)[1])


def save_exam(path: Path, exam: Games) -> None:
    """Write an exam's games. Fields that an exam does not use are left out, and read as missing."""
    unused = ("leaf_value", "teacher_value", "root_visits")
    write_arrays(path, "exam", _VERSION, {}, {name: each for name, each in exam.arrays.items() if name not in unused})
