import itertools
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from alphazero import Analysis, Limit, Player, make_player, solve
from alphazero.analysis import store as store_module
from alphazero.analysis.review import ReviewedMove
from alphazero.analysis.store import Analyser, AnalysisStore, default_path
from alphazero.players.base import candidate_of
from gomoku import Board, GomokuError
from gomoku.records import parse_games, parse_moves
from gomoku.symmetry import turn_point

NET, OTHER = Analyser("net", proves=True), Analyser("engine")


@pytest.fixture
def store():
    with AnalysisStore() as store:
        yield store


def board_of(moves, rule="freestyle"):
    return parse_games(moves, rule=rule)[0].board()


def line(moves, value=None, plies=0):
    return candidate_of(tuple(parse_moves(moves, 15)), value, plies, 100)


def analysis(nodes, *candidates, lines=0):
    return Analysis(candidates=candidates or (line("j8j9", 0.25),), nodes=nodes, lines=lines)


@pytest.mark.parametrize("symmetry", range(8))
def test_a_position_is_found_in_another_order_and_turned_to_fit(store, symmetry):
    store.record(board_of("h8i9k7g9"), analysis(50, line("j8j9l4", 0.25), line("a2", -0.5)), NET)
    board = Board()
    for move in parse_moves("k7g9h8i9", 15):
        board.push(turn_point(move, 15, symmetry))
    with AnalysisStore() as reopened:
        found, analyser = reopened.look_up(board)
    assert (analyser, found.nodes, [each.value for each in found.candidates]) == ("net", 50, [0.25, -0.5])
    assert found.best.pv == tuple(turn_point(move, 15, symmetry) for move in parse_moves("j8j9l4", 15))


def test_the_rule_and_the_side_to_move_tell_positions_apart(store):
    store.record(board_of("h8i9"), analysis(50), NET)
    assert store.look_up(Board.from_stones(["h8"], ["i9"]))
    assert not store.look_up(Board.from_stones(["h8"], ["i9"], turn="white"))
    assert not store.look_up(board_of("h8i9", "renju"))
    store.forget(board_of("h8i9"))
    assert not store.look_up(board_of("h8i9"))


def test_deeper_replaces_shallower_of_the_same_analyser(store):
    board = board_of("h8i9")
    for nodes, analyser, lines in [(50, NET, 0), (500, NET, 0), (60, NET, 0), (70, NET, 5), (10**6, OTHER, 0)]:
        store.record(board, analysis(nodes, lines=lines), analyser)
    asked = [(NET, 1), (NET, 5), (OTHER, 5), (Analyser("new"), 1)]
    found = [store.look_up(board, *each) for each in asked]
    assert [(each.analyser, each.analysis.nodes) for each in found] == [
        ("net", 500),
        ("net", 70),
        ("engine", 10**6),
        ("engine", 10**6),
    ]


def test_an_analyser_is_named_by_its_network_and_not_by_its_effort(model_file):
    def name(text):
        return Analyser.of(text).name

    assert name("net") == name("net:sims=9,threads=4") != name("net:c_puct=2")
    assert name("net")[-10:] != name(f"net:model={model_file}")[-10:]


def test_a_proof_is_carried_back_through_forced_moves_and_no_further(store):
    # Black's four at g8 forces the block at f8, and leaves an open three.
    stones = ["h8", "i8", "j8", "g9", "g10"], ["k8", "a1", "o1", "a15", "o15"]
    board = Board.from_stones(stones[0], stones[1][:-1], turn="white")
    board.push("o15")
    store.record(board, analysis(50, line("c3", 0.1), line("g8", 0.0)), OTHER)
    for move in ("g8", "f8"):
        board.push(move)
    store.record_win(board, solve(board, fours=True).pv)
    found = []
    while board.moves:
        board.pop()
        known = store.look_up(board, OTHER)
        found.append(known and (known.analyser, known.analysis.best.win_in, known.analysis.best.loss_in))
    assert found == [("solver", None, 4), ("solver", 5, None), None]


def test_a_refuted_move_goes_last_in_every_position_that_it_is_played_from(store):
    store.record(board_of("h8a1i8a3j8"), analysis(50, line("a5", 0.3), line("g8", 0.1)), OTHER)
    store.record_win(board_of("j8a5i8a3h8a1"), parse_moves("k8g8l8", 15))
    first, last = store.look_up(board_of("h8a1i8a3j8")).analysis.candidates
    assert (first.value, last.loss_in, last.pv) == (0.1, 4, tuple(parse_moves("a5k8g8l8", 15)))


def test_what_is_not_a_proof_of_the_position_is_not_kept_as_one(store):
    board = board_of("h8g8i8a3j8a5k8")
    store.record(board, analysis(9, line("a9l8", plies=-2)), NET, Limit(exclude=[(11, 7)]))
    assert not store.look_up(board)
    store.record(board_of("h8i9"), analysis(9, line("j8j9k8", plies=3)), OTHER)
    assert not store.look_up(board_of("h8i9j8"))


def test_a_verdict_is_kept_and_turned(store):
    verdict = ReviewedMove(move=(0, 0), colour="white", value=-0.8, best=line("j8j9", 0.25))
    store.record_verdict(board_of("h8i9k7"), verdict, NET)
    found = store.verdict(board_of("h8g9e7"), (14, 0))
    assert (found.mistake, found.value, found.best.pv) == (True, -0.8, tuple(parse_moves("f8f9", 15)))
    assert store.verdict(board_of("h8g9e7"), (0, 0)) is None
    kept = [store.verdict(board_of("h8i9k7"), (0, 0), each, own_only=True) for each in (NET, OTHER)]
    assert kept == [verdict, None]


class Counting(Player):
    def think(self, board, limit=None):
        for nodes in itertools.count(1):
            yield analysis(nodes)


def test_a_search_shows_what_is_stored_until_it_is_deeper_and_saves_as_it_goes(store, monkeypatch):
    board, seconds = board_of("h8i9"), itertools.count()
    store.record(board, analysis(3), NET)
    monkeypatch.setattr(store_module, "monotonic", lambda: next(seconds))
    with closing(store.analyse(Counting(), NET, board, Limit())) as search:
        assert [each.analysis.nodes for each in itertools.islice(search, 10)] == [3, 3, 3, 3, 4, 5, 6, 7, 8, 9]
        assert store.look_up(board).analysis.nodes == 8
    assert store.look_up(board).analysis.nodes == 9


def test_a_real_search_is_found_again(store):
    board, limit = board_of("h8h9h6i9", "renju"), Limit(nodes=400, lines=3, analyse=True, solver=False)
    *_, last = store.analyse(make_player("net"), NET, board, limit)
    for live, kept in zip(last.analysis.candidates, store.look_up(board, NET, 3).analysis.candidates, strict=True):
        assert (kept.pv, kept.visits, kept.value) == (live.pv, live.visits, pytest.approx(live.value, abs=1e-4))


def test_the_file_keeps_within_its_bound_by_dropping_the_oldest():
    boards = [Board.from_stones([(x, y), (0, 1)], [(7, 7)]) for x in range(8, 15) for y in range(15)]
    with AnalysisStore(megabytes=1 / 16) as store:
        for board in boards:
            store.record(board, analysis(1, *[line("b3c3d3e3f3g3b4c4d4e4f4g4b5c5d5e5", 0.5)] * 20), NET)
        assert (store.look_up(boards[0]), bool(store.look_up(boards[-1]))) == (None, True)
    assert default_path().stat().st_size <= 2**16 + 2 * 4096


@pytest.mark.parametrize("kind", ["text", "another database", "newer"])
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, kind):
    path = tmp_path / "store"
    if kind == "text":
        path.write_text("my notes " * 100)
    else:
        if kind == "newer":
            AnalysisStore(path).close()
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99" if kind == "newer" else "CREATE TABLE mine (x)")
    before = path.read_bytes()
    with pytest.raises(GomokuError, match="store"):
        AnalysisStore(path)
    assert path.read_bytes() == before


def test_a_version_1_store_opens(tmp_path):
    with AnalysisStore(shutil.copy(Path(__file__).parents[2] / "fixtures" / "analysis-v1.sqlite", tmp_path)) as store:
        assert store.look_up(board_of("h8i9k7", "renju")).analysis.best == line("j8j9", 0.25)
        assert store.look_up(board_of("h8a1i8a3j8a5")).analysis.best.win_in == 3
        assert store.verdict(board_of("h8i9k7", "renju"), (0, 0)).mistake


WRITER = """
import itertools, sys
from alphazero import Analysis, Candidate
from alphazero.analysis.store import Analyser, AnalysisStore
from gomoku import Board
with AnalysisStore() as store:
    for nodes in itertools.count(1):
        store.record(Board(), Analysis(candidates=(Candidate(move=(7, 7)),), nodes=nodes), Analyser(sys.argv[1]))
        print(nodes, flush=True)
        sys.stdin.readline()
"""


@pytest.mark.slow
def test_two_processes_share_the_store_and_a_kill_loses_nothing_that_was_saved():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, "a"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", WRITER, "b"], **pipes) as second,
    ):
        for writer in (first, second):
            print("\n" * 60, file=writer.stdin, flush=True)
        for writer in (first, second):
            assert [int(writer.stdout.readline()) for _ in range(40)][-1] == 40
            writer.kill()
    with AnalysisStore() as store:
        assert all(store.look_up(Board(), Analyser(name)).analysis.nodes >= 40 for name in "ab")
