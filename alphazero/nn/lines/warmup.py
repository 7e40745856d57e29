"""Compiling the line kernels ahead of their first use. One compilation serves every shape of network."""

import numpy as np

from alphazero.nn.lines.backend import LineBackend
from alphazero.nn.lines.evaluate import evaluate_grid
from alphazero.nn.lines.layout import Weights, shapes
from alphazero.nn.lines.learning import gradients
from alphazero.nn.lines.losses import learn
from alphazero.nn.model import Architecture, Model
from gomoku.features import PLANES
from gomoku.jit import is_compiled


def kernels_are_compiled(learning: bool) -> bool:
    """Whether playing, or also learning, can start without waiting for the compiler."""
    return is_compiled(evaluate_grid) and (not learning or is_compiled(learn))


def compile_kernels(learning: bool) -> None:
    """Compile the forward passes, and for `learning` the backward one."""
    shape = Architecture(kind="lines")
    model = Model(shape, {name: np.zeros(sizes, np.float32) for name, sizes in shapes(shape).items()})
    backend, planes = LineBackend(model), np.zeros((1, PLANES[shape.features], 5, 5), np.uint8)
    if backend.native(5) and learning:
        gradients(Weights(**model.weights), planes, *backend(planes), threads=1, form=None)
