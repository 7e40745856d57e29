"""The `pbrain-gomoku-zero` program.

Nothing that it imports at launch may load NumPy or Numba: a manager waits only briefly for the handshake.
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

    # From here on, whatever a library prints goes to standard error.
    output = open(os.dup(1), "w", encoding="ascii", errors="backslashreplace", buffering=1)  # noqa: SIM115
    os.dup2(2, 1)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its pool costs memory and launch time, and is never used.
    inbox = Inbox()
    inbox.listen(0)
    try:
        Protocol(inbox, lambda line: print(line, file=output), thinker, arguments.preload).run()
        status = int(thinker.failed)
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    thinker.close()
    sys.stderr.flush()
    os._exit(status)  # A normal exit would wait for a compilation, which cannot be interrupted.


def _checked_player(text: str) -> PlayerSpec:
    spec = parse_player(text)
    if spec.kind == "human":
        raise GomokuError("a human can play only in `gomoku-zero play`")
    # Loading would notice too, but only once a game has begun.
    if (model := spec.options.get("model", "net")) != "net" and not os.path.exists(model):
        raise GomokuError(f"{model}: no such model file or run folder")
    return spec
