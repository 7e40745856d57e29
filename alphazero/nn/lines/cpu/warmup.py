"""Compiling the kernels ahead of their first use. One compilation serves every shape of network."""

import numpy as np

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.cpu.backend import LineBackend
from alphazero.nn.lines.cpu.evaluate import evaluate_grid
from alphazero.nn.lines.cpu.fused import learn_chunks
from alphazero.nn.lines.cpu.learning import BatchPass
from alphazero.nn.lines.cpu.packing import weight_shapes
from alphazero.nn.snapshot import Snapshot
from gomoku.features import PLANES
from gomoku.jit import is_compiled


def kernels_are_compiled(learning: bool) -> bool:
    """Whether playing, and with `learning` also learning, can start without waiting for the compiler."""
    return is_compiled(evaluate_grid) and (not learning or is_compiled(learn_chunks))


def compile_kernels(learning: bool) -> None:
    """Compile the kernels that play, and with `learning` also those that learn."""
    architecture = Architecture(kind="lines")
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(architecture).items()}
    LineBackend(Snapshot(architecture, weights)).native(5)
    if learning:
        batch_pass, planes = BatchPass.acquire(architecture, None), np.zeros((1, PLANES["threats"], 5, 5), np.uint8)
        flat = np.concatenate([*weights.values()], axis=None)
        logits, scores = batch_pass.forward(flat, planes, threads=1, keep=True)
        batch_pass.backward([logits, scores])
        batch_pass.fused(flat, planes, logits, scores, term_weights=(1, 1, 1, 1), threads=1)
