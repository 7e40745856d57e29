"""A shortcut for the standard loss: each position goes forward, through the loss and back while it is in the cache.

The loss is defined in `alphazero/training/losses.py`. The learner comes here only while that code is unchanged.
"""

import math
from typing import NamedTuple

import numpy as np

from alphazero.nn.architecture import UNCERTAINTY_HEAD
from alphazero.nn.lines.cpu.batches import position_in
from alphazero.nn.lines.cpu.pointers import Pointer, at, c_function, call, clear_bytes, take_next
from alphazero.nn.lines.layout import FAR_LOGIT
from gomoku.features import OPPONENT, OWN
from gomoku.jit import inner

OCCUPIED_LOGIT = -1e4

TERMS = ("policy", "optimistic_policy", "value", UNCERTAINTY_HEAD)


class Targets(NamedTuple):
    """A batch's targets, and the room for its losses."""

    policy: Pointer  # [B, H * W]
    value: Pointer  # [B]
    weights: Pointer  # [term]: the weights of one position's `TERMS`
    losses: Pointer  # [B, term]


@c_function
def learn_chunks(shared: Pointer, own: Pointer, given: Pointer) -> float:
    """Take chunks until none is left. Write their losses, and their sums of gradients."""
    batch, scratch, targets = shared[0], own[0], given[0]
    points, memory, tape = scratch.points, scratch.activations, scratch.tape
    logits, score, area = scratch.point_heads, scratch.board_heads, points[0].size * points[0].size
    while True:
        chunk = take_next(batch.chunks_taken)
        if chunk >= batch.chunks:
            return 0.0
        clear_bytes(at(batch.sums, chunk * batch.sum_floats), 4 * batch.sum_floats)
        sums = batch.sum_addresses[chunk]
        for index in range(batch.positions * chunk // batch.chunks, batch.positions * (chunk + 1) // batch.chunks):
            planes, policy, value = (
                position_in(batch, scratch, index)[0],
                at(targets.policy, index * area),
                targets.value[index],
            )
            call(scratch.read_planes, points, planes)
            call(scratch.forward, batch.weights, points, memory, tape, 1, logits, score)
            losses, weights = at(targets.losses, len(TERMS) * index), targets.weights
            surprise = value - math.tanh(score[0])
            emphasis = 5 / (1 + math.exp((0.35 - surprise) / 0.1))
            losses[0] = _policy_loss(logits, policy, planes, area, weights[0] + weights[1] * emphasis)
            losses[1] = emphasis * losses[0]
            odds = 2.0 * score[0]  # The logit of the chance to win.
            losses[2] = (abs(odds) - odds * value) / 2 + math.log1p(math.exp(-abs(odds)))
            score[0] = -weights[2] * surprise
            if scratch.board_head_count > 1:
                ratio = math.hypot(surprise, 0.01) * math.exp(-score[1])
                capped = min(ratio, 2.5)
                losses[3] = 0.15 * (score[1] + capped * (ratio - capped / 2))
                score[1] = weights[3] * 0.15 * (1 - capped * ratio)
            call(scratch.backward, batch.transposed, points, memory, tape, scratch.gradients, logits, score, sums)
        call(scratch.collect_gate_gradients, sums, scratch.members, scratch.gradients)


@inner
def _policy_loss(logits: Pointer, policy: Pointer, planes: Pointer, area: int, weight: float) -> float:
    """Return the cross-entropy, and replace the logits of the empty points by its gradient, times `weight`."""
    most, mass, loss, whole = np.float32(-math.inf), 0.0, 0.0, 0.0
    for move in range(area):
        logits[move] = OCCUPIED_LOGIT if planes[OWN * area + move] | planes[OPPONENT * area + move] else logits[move]
        most = max(most, logits[move])
    far, occupied = math.exp(FAR_LOGIT - most), math.exp(OCCUPIED_LOGIT - most)
    for move in range(area):
        logit = logits[move]
        mass, loss = mass + policy[move], loss - policy[move] * (logit - most)
        logits[move] = far if logit == FAR_LOGIT else occupied if logit == OCCUPIED_LOGIT else math.exp(logit - most)
        whole += logits[move]
    scale = mass / whole
    for move in range(area):
        logits[move] = weight * (logits[move] * scale - policy[move])
    return loss + mass * math.log(whole)
