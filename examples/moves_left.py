"""A moves-left head on the line network: one more output for the whole board, with its own target and loss.

This file is also a plugin:

    GOMOKU_ZERO_PLUGINS=examples/moves_left.py gomoku-zero train quick --set "network.board_heads=[moves_left]"
"""

from tempfile import TemporaryDirectory

from torch.nn import functional

from alphazero import register_loss, register_target, train


def moves_left_loss(outputs, batch):
    """The head predicts a logarithm, so that an error counts for more near the end of the game."""
    return 0.3 * functional.huber_loss(outputs["moves_left"], batch["moves_left"].log())


register_target("moves_left", lambda game, ply: len(game.record.moves) - ply)
register_loss("moves_left", moves_left_loss)

if __name__ == "__main__":
    with TemporaryDirectory() as run:
        settings = {"network.board_heads": ["moves_left"], "run.games": 200, "run.report_seconds": 0}
        lines = train("smoke", run, settings=settings).metrics
        losses = [line["moves_left_loss"] for line in lines if "moves_left_loss" in line]
        print(f"moves_left_loss: from {losses[0]:.3f} to {losses[-1]:.3f}")
