"""What `analyse` and `solve` share: the positions that they read, and the file that they write."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from alphazero.players.solver import compile_solver
from gomoku import GameRecord, write_games
from gomoku.errors import require
from mcts.solver.search import solver_is_compiled


def up_to(records: list[tuple[str, GameRecord]], ply: int | None) -> list[tuple[str, GameRecord]]:
    """Return the games, each cut after `ply` moves."""
    if ply is None:
        return records
    longest = max(len(game.moves) for _, game in records)
    require(ply <= longest, f"--ply is {ply}, but no game has more than {longest} moves")
    return [
        (source, replace(game, moves=game.moves[:ply], result=None, reason="") if ply < len(game.moves) else game)
        for source, game in records
    ]


def load_solver() -> None:
    """Get the solver ready before any clock starts."""
    if not solver_is_compiled():
        print("Compiling the solver. This happens once.", file=sys.stderr, flush=True)
    compile_solver()


class SgfOutput:
    """The games for `--out`. The path is checked before the work begins.

    A new file gets the games that are done even if the command is interrupted; an old one is then left as it is.
    """

    def __init__(self, path: Path | None, force: bool) -> None:
        self._path, self._force = path, force
        self._games: list[GameRecord] = []
        if path:
            require(path.suffix.lower() == ".sgf", f"--out needs a name that ends in .sgf, got {path}")
            require(not path.is_dir(), f"{path} is a folder")
            self._check_free(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            require(os.access(path.parent, os.W_OK), f"{path.parent} cannot be written to")

    def __enter__(self) -> list[GameRecord]:
        return self._games

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._path and self._games and not (error and self._path.exists()):
            self._check_free(self._path)
            write_games(self._path, self._games)

    def _check_free(self, path: Path) -> None:
        require(self._force or not os.path.lexists(path), f"{path} exists; add --force to replace it")
