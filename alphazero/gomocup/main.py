"""The `pbrain-gomoku-zero` program.

This process never loads NumPy or Numba, so it can always answer in time. The player lives in another: see `worker`.
"""

import argparse
import os
import sys
from typing import NoReturn

from alphazero.gomocup.inbox import Inbox
from alphazero.gomocup.protocol import Protocol
from alphazero.gomocup.thinker import Thinker
from alphazero.players.spec import PlayerSpec, parse_player
from gomoku.errors import GomokuError


def main() -> NoReturn:
    """Speak the Gomocup protocol on standard input and output, until `END` or the end of the input."""
    parser = argparse.ArgumentParser(
        prog="pbrain-gomoku-zero", description="A gomoku and renju engine for Gomocup managers and Yixin-Board."
    )
    parser.add_argument("--player", default="net", help="who plays, such as net:model=runs/quick (default: net)")
    parser.add_argument("--preload", action="store_true", help="answer START only once the player is loaded")
    arguments = parser.parse_args()
    try:
        thinker = Thinker(_checked_player(arguments.player))
    except GomokuError as error:
        sys.exit(f"error: {error}")

    inbox = Inbox()
    inbox.listen(0)
    try:
        Protocol(inbox, _send, thinker, arguments.preload).run()
        status = int(thinker.failed)
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    thinker.close()
    sys.exit(status)


def _send(line: str) -> None:
    os.write(1, f"{line}\n".encode("ascii", "backslashreplace"))


def _checked_player(text: str) -> PlayerSpec:
    spec = parse_player(text)
    if spec.kind == "human":
        raise GomokuError("a human can play only in `gomoku-zero play`")
    # Loading would notice too, but only once a game has begun.
    if (model := spec.options.get("model", "net")) != "net" and not os.path.exists(model):
        raise GomokuError(f"{model}: no such model file or run folder")
    return spec
