"""The learner's loop on a CPU: each position goes forward, through the losses and back."""

import math
from typing import NamedTuple

from alphazero.nn.lines.pointers import Pointer, at, c_function, call, take_next
from gomoku.features import OPPONENT, OWN

OCCUPIED_LOGIT = -1e4
"""What the policy's loss puts in place of the logit of a stone."""


class Chunks(NamedTuple):
    """The parts of a batch. Each has sums of its own, so that the total does not depend on who took which."""

    number: int
    taken: Pointer  # [1]
    bounds: Pointer  # [number + 1]: each one's first position
    sums: Pointer  # [number]: the address of each one's `Packed` gradients


class Targets(NamedTuple):
    """A batch. If the answers' gradients are `given`, `policy` and `values` hold those."""

    planes: Pointer  # [B, C, H * W]
    given: int
    policy: Pointer  # [B, H * W]
    values: Pointer  # [B]
    weights: Pointer  # [2]: of one position's policy loss and value loss
    losses: Pointer  # [B, 2]


class Passes(NamedTuple):
    """One thread's way forward and back. Functions are addresses, and so are the structs that hold vectors."""

    evaluate_planes: int
    context: Pointer
    logits: Pointer  # [H * W]
    answers: Pointer  # [2]
    backward: int
    transposed: int
    work: int
    changes: int


@c_function
def learn(struct: Pointer, batch: Pointer, shared: Pointer) -> float:
    """Take chunks until none is left; add their gradients to their sums, and write their losses."""
    passes, targets, chunks = struct[0], batch[0], shared[0]
    found, logits = passes.context[0].points, passes.logits
    area = found[0].size * found[0].size
    chunk = take_next(chunks.taken)
    while chunk < chunks.number:
        sums = chunks.sums[chunk]
        for index in range(chunks.bounds[chunk], chunks.bounds[chunk + 1]):
            planes = at(targets.planes, index * found[0].planes * area)
            call(passes.evaluate_planes, passes.context, planes, 1, logits, passes.answers)
            policy = at(targets.policy, index * area)
            if targets.given:
                score = at(targets.values, index)
                call(passes.backward, passes.transposed, passes.work, passes.changes, found, policy, score, sums)
                continue

            most, mass, loss, whole = -math.inf, 0.0, 0.0, 0.0
            for move in range(area):
                if planes[OWN * area + move] | planes[OPPONENT * area + move]:
                    logits[move] = OCCUPIED_LOGIT
                most = max(most, logits[move])
            for move in range(area):
                logits[move] -= most
                mass += policy[move]
                loss -= policy[move] * logits[move]
                logits[move] = math.exp(logits[move])
                whole += logits[move]
            for move in range(area):
                logits[move] = targets.weights[0] * (logits[move] * mass / whole - policy[move])
            targets.losses[2 * index] = loss + mass * math.log(whole)

            # The cross-entropy of the chance to win, whose logit is twice the score.
            odds, value = 2.0 * passes.answers[0], targets.values[index]
            targets.losses[2 * index + 1] = (abs(odds) - odds * value) / 2 + math.log1p(math.exp(-abs(odds)))
            passes.answers[0] = targets.weights[1] * (passes.answers[1] - value)
            call(passes.backward, passes.transposed, passes.work, passes.changes, found, logits, passes.answers, sums)
        chunk = take_next(chunks.taken)
    return 0.0
