"""What `analyse` and `solve` share: the positions that they read, and the file that they write as they go."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from alphazero.analysis.steps import cut_after, steps_of
from alphazero.players.solver import compile_solver
from alphazero.system.text import counted
from gomoku import GameRecord
from gomoku.errors import require
from gomoku.files import write_atomically
from gomoku.records.writing import encode_games
from mcts.solver.search import solver_is_compiled

_PROGRESS = ".gomoku-zero.progress"

_SAVING_SHARE = 0.1
"""The output is written whole after a game, unless that would take more than this share of the time."""


def up_to(records: list[tuple[str, GameRecord]], ply: int | None) -> list[tuple[str, GameRecord]]:
    """Return the games, each cut after `ply` moves."""
    if ply is None:
        return records
    longest = max(len(steps_of(game)) for _, game in records)
    require(ply <= longest, f"--ply is {ply}, but no game has more than {longest} moves")
    return [(source, cut_after(game, ply)) for source, game in records]


def load_solver() -> None:
    """Get the solver ready before any clock starts."""
    if not solver_is_compiled():
        print("Compiling the solver. This happens once.", file=sys.stderr, flush=True)
    compile_solver()


def check_output(path: Path, force: bool) -> None:
    """Refuse a path for `--out` that cannot or may not be written, before the work begins. Make its folder."""
    require(path.suffix.lower() == ".sgf", f"--out needs a name that ends in .sgf, got {path}")
    require(not path.is_dir(), f"{path} is a folder")
    require(force or not os.path.lexists(path), f"{path} exists; add --force to replace it")
    path.parent.mkdir(parents=True, exist_ok=True)
    require(os.access(path.parent, os.W_OK), f"{path.parent} cannot be written to")


class GameJob:
    """Work that is done on each of several games, printed, and with a `path` written there.

    Each finished game is appended to a progress file beside the output, which is deleted at the end. A job with the
    same `settings` and games goes on from that file, and prints the finished games' reports again.
    """

    def __init__(
        self, games: Sequence[tuple[str, GameRecord]], path: Path | None, force: bool, settings: object
    ) -> None:
        self._games, self._path = games, path
        self._done: list[dict[str, str]] = []
        self._saved, self._next_save = 0, 0.0
        if path is None:
            return
        self._progress = path.with_name(path.name + _PROGRESS)
        # An output that is also an input must not lose the games that are still to do.
        self._from_output = [path.is_file() and os.path.isfile(source) and path.samefile(source) for source, _ in games]
        self._job = {"settings": repr(settings), "games": _digest(_sgf(game for _, game in games))}
        job, *entries = self._read_progress() or [{}]
        ours = path.is_file() and {"output": _digest(path.read_bytes())} in entries
        same_games = job.get("games") == self._job["games"] or (ours and all(self._from_output))
        resumes = job.get("settings") == self._job["settings"] and same_games
        check_output(path, force or (resumes and ours))
        self._may_replace = force or os.path.lexists(path)
        if resumes:
            self._done = [entry for entry in entries if "sgf" in entry]
        self._kept_entries = [job, *entries] if resumes else [self._job]

    def run(self, work: Callable[[int], tuple[str, GameRecord | None]]) -> None:
        """Call `work` with the number of each game that is still to do. It returns the report and the game to write."""
        if self._path and self._done:
            print(f"Going on after {counted(len(self._done), 'finished game')}.", file=sys.stderr)
        for entry in self._done:
            print(entry["report"], flush=True)
        try:
            for number in range(len(self._done), len(self._games)):
                report, game = work(number)
                if self._path and game:
                    self._done.append({"report": report, "sgf": _sgf([game]).decode()})
                    self._append(self._done[-1])
                    if monotonic() >= self._next_save:
                        self._save(self._path)
                print(report, flush=True)
        except KeyboardInterrupt:
            if self._done:
                print(f"Stopped after {counted(len(self._done), 'game')}; the same command goes on.", file=sys.stderr)
            raise
        finally:
            if self._path and self._saved < len(self._done):
                self._save(self._path)
        if self._path:
            self._progress.unlink(missing_ok=True)

    def _save(self, path: Path) -> None:
        started, rest = monotonic(), self._games[len(self._done) :]
        if rest and any(self._from_output) and not all(self._from_output):
            return  # With the other inputs' games in it, the same command would read those twice.
        require(self._may_replace or not os.path.lexists(path), f"{path} exists; add --force to replace it")
        data = "".join(entry["sgf"] for entry in self._done).encode()
        data += _sgf(game for _, game in rest) if any(self._from_output) else b""
        self._append({"output": _digest(data)})
        write_atomically(path, data)
        self._saved, self._may_replace = len(self._done), True
        self._next_save = started + (monotonic() - started) / _SAVING_SHARE

    def _read_progress(self) -> list[dict[str, Any]]:
        """Return the entries of the progress file, up to one that a crash has left unfinished."""
        entries = []
        with suppress(FileNotFoundError, NotADirectoryError, ValueError), self._progress.open("rb") as file:
            for line in file:
                entries.append(dict(json.loads(line)))
        return entries

    def _append(self, entry: dict[str, str]) -> None:
        if self._kept_entries:  # The first write drops another job's entries, and any unfinished one.
            self._progress.touch(0o600)
            write_atomically(self._progress, b"".join(map(_line, self._kept_entries)))
            self._kept_entries = []
        with self._progress.open("ab") as file:
            file.write(_line(entry))


def _sgf(games: Iterable[GameRecord]) -> bytes:
    return encode_games(games, "sgf")


def _line(entry: dict[str, str]) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
