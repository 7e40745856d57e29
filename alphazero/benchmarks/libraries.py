"""Times a made-up library or database: `python -m alphazero.benchmarks.libraries moves|games COUNT`.

Run one at a time, since the memory that is shown is the peak of the whole process. Times are those of the processor.
"""

import filecmp
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alphazero.analysis.explorer import Explorer
from alphazero.analysis.library import Library
from gomoku import Board, format_point
from gomoku.position import Position
from gomoku.records import renlib_layout as layout

_DEPTH = 5
_DIFFERENT_GAMES = 4000


def write_library(path: Path, moves: int) -> None:
    """Write a library of at least this many moves, five deep after h8, with a label on each and some comments."""
    width, below = int(moves ** (1 / _DEPTH)), b""
    width += sum(width**depth for depth in range(1, _DEPTH + 1)) < moves
    for depth in range(_DEPTH):
        records = []
        for index in range(width):
            row, column = divmod(index, layout.SIZE)
            flags = layout.MORE | (layout.SIBLING if index < width - 1 else 0) | (0 if below else layout.LEAF)
            comment = b"Black wins\0\0" if depth == 1 else b""
            point = 16 * (2 * depth + row + 2 * (depth > 2)) + column + 1
            records += [
                bytes([point, flags | layout.COMMENT * bool(comment)]),
                layout.HAS_LABEL,
                comment,
                b"a\0",
                below,
            ]
        below = b"".join(records)
    path.write_bytes(layout.HEADER + b"\0\0\x78\0" + below)


def write_database(path: Path, games: int, rng: random.Random) -> None:
    """Write a RenjuNet file of random renju games that spread out from the centre."""
    lines = []
    for _ in range(min(games, _DIFFERENT_GAMES)):
        board, length = Board(15, "renju"), rng.randrange(20, 70)
        while len(board.moves) < length and not board.outcome:
            reach = min((len(board.moves) + 1) // 2, 5)
            if board.is_legal(point := (7 + rng.randint(-reach, reach), 7 + rng.randint(-reach, reach))):
                board.push(point)
        moves = " ".join(format_point(move, 15) for move in board.moves)
        lines.append(f'<game black="1" white="2" bresult="{int(board.outcome != "white")}"><move>{moves}</move></game>')
    with path.open("w", encoding="utf-8") as file:
        print("<database><games>", *rng.choices(lines, k=games), "</games></database>", sep="\n", file=file)


def slowest_look_up(source: Library | Explorer, rng: random.Random) -> float:
    """Step down twenty random lines, and return the seconds of the slowest look-up."""
    slowest = 0.0
    for _ in range(20):
        position = Position(rule="renju")
        for _ in range(10):
            start, found = time.process_time(), source.look_up(position)
            slowest = max(slowest, time.process_time() - start)
            if not (found and found.moves):
                break
            position = position.after(rng.choice([move.point for move in found.moves]))
    return slowest


@contextmanager
def _timed(step: str) -> Iterator[None]:
    start = time.process_time()
    yield
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"{step}: {time.process_time() - start:.2f} s, {megabytes} MB")


def main(kind: str, count: int) -> None:
    """Print the time and memory of opening, stepping through and, for a library, saving."""
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "made-up.lib" if kind == "moves" else "made-up.rif")
        if kind == "moves":
            write_library(path, count)
        else:
            write_database(path, count, rng)
        with _timed("open"):
            source = Library.open(path) if kind == "moves" else Explorer.open(path)
        print(f"slowest look-up: {slowest_look_up(source, rng) * 1000:.0f} ms")
        if isinstance(source, Library):
            with _timed("save"):
                source.save(copy := path.with_name("copy.lib"))
            print("the copy is", "the same" if filecmp.cmp(path, copy, shallow=False) else "DIFFERENT")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
