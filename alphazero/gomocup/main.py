"""The `pbrain-gomoku-zero` program.

This process never loads NumPy or Numba, so it can always answer in time. The player lives in another: see `worker`.
"""

import argparse
import math
import os
import sys
from typing import NoReturn

from alphazero.gomocup.inbox import Inbox
from alphazero.gomocup.protocol import Protocol
from alphazero.gomocup.thinker import Thinker
from alphazero.players.engine.conventions import START_SECONDS_VARIABLE
from alphazero.players.spec import PlayerSpec, parse_player
from gomoku.errors import GomokuError

_USUAL_START_SECONDS = 3
"""How long c-gomoku-cli, the least patient of the common managers, waits for the answer to `START`."""

_SPARE_SECONDS = 1.0


def main() -> NoReturn:
    """Speak the Gomocup protocol on standard input and output, until `END` or the end of the input."""
    parser = argparse.ArgumentParser(
        prog="pbrain-gomoku-zero", description="A gomoku and renju engine for Gomocup managers and Yixin-Board."
    )
    parser.add_argument("--player", default="net", help="who plays, such as net:model=runs/quick (default: net)")
    parser.add_argument(
        "--preload", action="store_true", help="answer START only once the player is loaded, however long that takes"
    )
    parser.add_argument(
        "--start-seconds",
        type=float,
        default=os.environ.get(START_SECONDS_VARIABLE, _USUAL_START_SECONDS),
        metavar="S",
        help="how long the manager waits for the answer to START; the player loads meanwhile (default: %(default)s)",
    )
    arguments = parser.parse_args()
    loading_seconds = math.inf if arguments.preload else max(0, arguments.start_seconds - _SPARE_SECONDS)
    try:
        thinker = Thinker(_checked_player(arguments.player))
    except GomokuError as error:
        sys.exit(f"error: {error}")

    inbox = Inbox()
    inbox.listen(0)
    try:
        Protocol(inbox, _send, thinker, loading_seconds).run()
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
