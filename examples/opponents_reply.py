"""An opponent's-reply head on the line network: a second policy, which predicts the move after ours (Wu, 2019).

This file is also a plugin:

    GOMOKU_ZERO_PLUGINS=examples/opponents_reply.py gomoku-zero train quick --set "network.point_heads=[reply]"
"""

from tempfile import TemporaryDirectory

import numpy as np
from torch.nn import functional

from alphazero import register_loss, register_target, train


def reply(game, ply):
    """1 on the point of the opponent's next move. After a game's last move it is all 0, which adds no loss."""
    target = np.zeros((game.record.size, game.record.size))
    for x, y in game.record.moves[ply + 1 : ply + 2]:
        target[y, x] = 1
    return target


def reply_loss(outputs, batch):
    return 0.15 * functional.cross_entropy(outputs["reply"], batch["reply"].flatten(1))


register_target("reply", reply)
register_loss("reply", reply_loss)

if __name__ == "__main__":
    with TemporaryDirectory() as run:
        settings = {"network.point_heads": ["reply"], "run.games": 200, "run.report_seconds": 0}
        lines = train("smoke", run, settings=settings).metrics
        losses = [line["reply_loss"] for line in lines if "reply_loss" in line]
        print(f"reply_loss: from {losses[0]:.3f} to {losses[-1]:.3f}")
