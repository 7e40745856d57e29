import subprocess
import sys
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gomoku import GomokuError, IllegalMoveError
from gomoku.position import Position
from gomoku.procedures import PROCEDURES, Procedure
from gomoku.symmetry import turn_point

RENJU = Position(rule="renju")
TEN = "a1 a2 a3 a4 a5 a6 a7 a8 a9 a10"
FOUR = "h8 keep h9 keep j10 keep k5"


@pytest.mark.parametrize(
    ("name", "text", "seats", "stones", "black"),
    [
        ("swap2", "a1 o15 h8 swap", "0001", "a1 o15 h8", 1),
        ("swap2", "a1 o15 h8 keep", "0001", "a1 o15 h8", 0),
        ("swap2", "a1 o15 h8 more b2 c3 keep", "0001110", "a1 o15 h8 b2 c3", 0),
        ("swap2", "a1 o15 h8 more b2 c3 swap", "0001110", "a1 o15 h8 b2 c3", 1),
        ("rif", "h8 i9 f6 keep a1 g9 o1 o1", "00011001", "h8 i9 f6 a1 o1", 0),
        ("rif", "h8 i9 f6 swap b1 g9 o1 g9", "00010110", "h8 i9 f6 b1 g9", 1),
        ("soosyrv8", "h8 h9 j10 keep a1 1 keep b2 b2", "000111001", "h8 h9 j10 a1 b2", 0),
        ("soosyrv8", "h8 h9 j10 swap a1 3 swap b2 b3 b4 b3", "00010010001", "h8 h9 j10 a1 b3", 0),
        ("taraguchi10", "h8 swap h9 swap j10 swap k5 swap d12 swap", "0101010101", "h8 h9 j10 k5 d12", 1),
        ("taraguchi10", f"{FOUR} keep l4 keep", "0110011001", "h8 h9 j10 k5 l4", 0),
        ("taraguchi10", f"{FOUR} more {TEN} a7", "0110011" + "0" * 11 + "1", "h8 h9 j10 k5 a7", 0),
    ],
)
def test_who_decides_what(name, text, seats, stones, black):
    words = text.split()
    assert "".join(str(Procedure.parse(name, RENJU, " ".join(words[:n])).seat) for n in range(len(words))) == seats
    end = Procedure.parse(name, RENJU, text)
    assert (end.finished, end.seat_of("black"), end.position.turn) == (True, black, "white")
    assert " ".join(map(RENJU.name, end.position.moves)) == stones


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("swap2", "h8 h8", "h8 is occupied"),
        ("swap2", "h8 h9 swap", "place a black stone"),
        ("swap2", "h8 h9 h10 h11", "keep white, swap to black or place two more stones"),
        ("swap2", "h8 h9 h10 more a1 a2 more", "keep black or swap to white"),
        ("swap2", "h8 h9 h10 keep a1", "the opening is over"),
        ("swap2", "p1", "no decision on 15x15"),
        ("rif", "h9", "on the centre"),
        ("rif", "h8 h10", "central 3x3"),
        ("rif", "h8 h9 k8", "central 5x5"),
        ("rif", "h8 h9 h10 more", "keep white or swap"),
        ("rif", "h8 h9 h10 keep h7 g9 i9", "i9 is the same fifth move as g9"),
        ("rif", "h8 h9 h10 keep a1 g9 g9", "the same fifth move"),
        ("rif", "h8 h9 i9 keep i8 g7 j10", "j10 is the same fifth move as g7"),
        ("rif", "h8 h9 h10 keep a1 g9 i9 j9", "pick one of"),
        ("soosyrv8", "h8 h9 h10 keep a1 0", "from 1 to 8"),
        ("soosyrv8", "h8 h9 h10 keep a1 9", "from 1 to 8"),
        ("soosyrv8", "h8 h9 h10 keep a1 2 keep b1 swap", "fifth move 2 of 2"),
        ("taraguchi10", "h8 h9", "keep white or swap"),
        ("taraguchi10", "h8 keep h9 keep j10 keep l8", "central 7x7"),
        ("taraguchi10", f"{FOUR} keep m8", "central 9x9"),
        ("taraguchi10", f"{FOUR} more {TEN} swap", "pick one of"),
    ],
)
def test_illegal_steps(name, text, message):
    Procedure.parse(name, RENJU, text.rpartition(" ")[0])
    with pytest.raises(GomokuError, match=message):
        Procedure.parse(name, RENJU, text)


def test_a_point_off_the_board():
    with pytest.raises(IllegalMoveError, match="15,0 is off"):
        Procedure.begin("swap2", RENJU).after((15, 0))


def test_there_are_26_openings():
    start = Procedure.parse("rif", RENJU, "h8")
    openings = [(second, third) for second in start.points() for third in start.after(second).points()]
    assert len({min(tuple(turn_point(p, 15, turn) for p in each) for turn in range(8)) for each in openings}) == 26


@pytest.mark.parametrize(
    ("name", "position", "message"),
    [
        ("swap3", RENJU, "did you mean 'swap2'"),
        ("swap2", Position(size=6, connect=4), "five in a row"),
        ("swap2", Position(moves=((1, 1),)), "empty board"),
        *((name, Position(), "of renju, not of freestyle") for name in list(PROCEDURES)[1:]),
        *(("rif", Position(size=size, rule="renju"), "with a centre") for size in (7, 20)),
    ],
)
def test_a_procedure_must_fit_the_game(name, position, message):
    with pytest.raises(GomokuError, match=message):
        Procedure.begin(name, position)


@pytest.mark.parametrize(("name", "size"), list(product(PROCEDURES, (9, 15))))
@given(random=st.randoms())
def test_any_choices_end_in_a_legal_position_and_read_back(name, size, random):
    procedure = Procedure.begin(name, empty := Position(size=size, rule="renju"))
    while not procedure.finished:
        procedure = procedure.after(random.choice(procedure.choices()))
    assert procedure.position.board().turn == "white"
    assert procedure.swapped == (procedure.decisions.count("swap") % 2 == 1)
    assert Procedure.parse(name, empty, str(procedure)) == procedure


@pytest.mark.slow
def test_nothing_heavy_is_imported():
    code = "import sys, gomoku.procedures; print({'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).strip() == "set()"
