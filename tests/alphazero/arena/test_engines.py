import sys

import pytest

from alphazero import Limit, make_player, play_match
from alphazero.arena.tables import format_text
from alphazero.players.engine import player as engine
from alphazero.players.engine.command import read_command
from alphazero.players.engine.conventions import UNSEARCHED
from alphazero.players.engine.process import EngineError
from gomoku import Board, GomokuError, format_point

pytestmark = pytest.mark.slow  # These tests start engines as processes.


@pytest.mark.parametrize("behaviour", ["plain", "crlf", "cr", "noisy", "terse", "rapfi", "suggest", "stubborn"])
def test_odd_but_honest_engines_play_on(engines, behaviour, book):
    result = play_match([engines.player(behaviour), "random"], games=4, size=7, openings=book, concurrency=1)
    assert [(player.games, player.forfeits) for player in result.players] == [(4, 0), (4, 0)]
    assert all(game.record.board().outcome == game.record.result for game in result.games)
    assert len(engines.logs()) == 2  # One to try it out, and one for all the games.


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("crash", "crashed (exit status 1): out of  [2Jcheese"),
        ("orphan", "crashed (exit status 1)"),
        ("dead", "crashed (exit status 3)"),
        ("flood", "flooded its output"),
        ("flood-one-line", "flooded its output"),
        ("flood-errors", "flooded its output"),
        ("say 3,3", "illegal move: d4 is occupied"),
        ("say -1,7", "illegal move: -1,7 is off the board"),
    ],
)
def test_a_fault_forfeits_the_game(engines, behaviour, reason, book):
    result = play_match([engines.player(behaviour), "random"], games=2, size=7, openings=book)
    assert [(player.losses, player.forfeits) for player in result.players] == [(2, 2), (0, 0)]
    assert [forfeit["reason"][: len(reason)] for forfeit in result.as_dict()["forfeits"]] == [reason] * 2


@pytest.mark.parametrize("behaviour", ["hang", "chatter", "say pass", "say ERROR no renju"])
def test_no_move_in_time_forfeits(engines, behaviour, book, monkeypatch):
    monkeypatch.setattr(engine, "LOADING_SECONDS", 0)
    result = play_match([engines.player(behaviour, ",timeout=0.3"), "random"], games=2, size=7, openings=book)
    assert result.players[0].forfeits == 2
    assert all("no move" in game.record.reason for game in result.games)


def test_no_answer_to_start(engines, monkeypatch):
    monkeypatch.setattr(engine, "START_SECONDS", 0.2)
    with make_player(engines.player("mute")) as player, pytest.raises(EngineError, match="no answer to START"):
        player.prepare(Board())


def test_a_crash_costs_only_that_game(engines, book):
    result = play_match([engines.player("crash-once"), "random"], games=4, size=7, openings=book, concurrency=1)
    assert [game.forfeit for game in result.games] == [True, False, False, False]


def test_a_forbidden_move_is_a_fault(engines):
    board = Board.from_stones(black=["g8", "i8", "h7", "h9"], white=["a1", "c1", "e1", "g1"], rule="renju")
    with make_player(engines.player("say 7,7")) as player, pytest.raises(EngineError, match="h8 is forbidden"):
        player.choose(board)


def test_stopping_breaks_off_a_search_and_blames_nobody(engines, book):
    def thinking():
        return any("DONE" in log for log in engines.logs())

    result = play_match([engines.player("hang", ",timeout=1000"), "random"], size=7, openings=book, stop=thinking)
    assert (result.finished, result.games) == (False, ())


def test_the_conversation(engines):
    board = Board(9, "renju")
    with make_player(engines.player("plain", ",nodes=50,depth=3,time=20,threads=2")) as player:
        board.push(player.choose(board).best.move)
        board.push((4, 5))
        player.choose(board, Limit(nodes=7, time=30))
        board.pop()  # Taking a move back changes the engine's colour.
        player.choose(board)
    start = ["START 9", "INFO rule 4", "INFO timeout_match 0", "INFO max_memory 1073741824", "INFO thread_num 2"]
    start += ["INFO max_node 50", "INFO max_depth 3", "INFO timeout_turn 20000", "INFO time_left 2147483647"]
    [log] = engines.logs()
    assert [line for line in log if line != "ABOUT"] == [
        *(*start, "BEGIN"),
        *("INFO max_node 7", "INFO time_left 2147483647", "TURN 4,5"),
        *(*start, "BOARD", "0,0,2", "DONE"),
        "END",
    ]


@pytest.mark.parametrize(("rule", "code"), [("standard", 1), ("caro", 9), ("caro_overline", 8)])
def test_an_engine_is_told_the_rule(engines, rule, code):
    with make_player(engines.player("plain")) as player:
        player.choose(Board(9, rule))
    assert f"INFO rule {code}" in engines.logs()[0]


def test_setting_up_memory_is_off_the_clock(engines):
    with make_player(engines.player("allocates")) as player:
        player.choose(Board(9))
        assert player.seconds < 2  # That is how long the engine sleeps on `max_memory`.


def test_an_unsupported_game_is_refused_not_forfeited(engines, book, monkeypatch):
    monkeypatch.setattr("alphazero.players.engine.client._SECONDS_AFTER_ERROR", 0.1)
    with pytest.raises(GomokuError, match="refuses a 7x7 board: ERROR only 20x20"):
        play_match([engines.player("picky"), "random"], size=7, openings=book)
    with pytest.raises(GomokuError, match="4 in a row"):
        play_match([engines.player("plain"), "random"], size=7, connect=4, openings=book)


def test_commands(tmp_path):
    program = tmp_path / "it's an engine"
    program.write_text("not a program")
    with pytest.raises(GomokuError, match="not an executable"):
        read_command(str(program))
    program.chmod(0o755)
    assert read_command(str(program)).words == [str(program)]
    assert read_command(f"'{sys.executable}' 'a b' ; $HOME").words == [sys.executable, "a b", ";", "$HOME"]
    for command, message in [(program, "cannot run"), ("no-such-engine", "no such program"), ("a 'b", "quotation")]:
        with pytest.raises(GomokuError, match=message):
            make_player(f"engine:cmd={command}").prepare(Board())


@pytest.mark.parametrize(
    ("messages", "value", "proof", "nodes", "line"),
    [
        ("Depth 9-14 | Eval 220 | Time 3ms | A1 B3;Speed 1K | Depth 9-14 | Eval -220 | Node 12K", -0.5, 0, 12000, "b7"),
        ("Depth 2-3 | Eval +M7 | Time 1ms | A1 B3;Bestline A1 C2 A1;[Pondering] Eval 5", 1, 7, 0, "c8"),
        ("depth 9-14 multipv 1 ev -M4 n 77 n/ms 3 tm 1 pv A1 D1;depth 9 multipv 2 ev 5 pv B1", -1, -4, 77, "d9"),
        ("(1) 75% | 400 nodes | a9 b3;(2) 10% | 400 nodes | b9", 0.5, 0, 400, "b3"),
        ("(1) loss in 6 | 9 nodes | e5 b3", -1, -6, 9, ""),
        ("Eval 0 | A1 C2;Eval 0 | A1 B3;Eval 0 | B1 C1;Eval 0 | A1;Bestline A1", 0, 0, 0, "b7"),
        ("hello there", None, 0, 0, ""),
    ],
)
def test_an_engines_messages_give_its_value_and_line(engines, messages, value, proof, nodes, line):
    with make_player(engines.player(f"report {messages}")) as player:
        analysis = player.choose(Board(9))
    best = analysis.best
    assert analysis.depth == {"Depth 9": 9, "Depth 2": 2, "depth 9": 9}.get(messages[:7])
    assert (best.value, best.win_in or -(best.loss_in or 0)) == (value and pytest.approx(value, abs=0.01), proof)
    assert (analysis.nodes, [format_point(point, 9) for point in best.pv]) == (nodes, ["a9", *line.split()])


def test_an_engine_is_told_its_clock_and_can_be_logged(engines, book, tmp_path):
    players = [engines.player("noisy"), "random"]
    play_match(players, games=2, size=7, openings=book, clock="1000+500", concurrency=1, log=tmp_path / "logs")
    [log] = (path.read_text("latin-1").splitlines() for path in (tmp_path / "logs").glob("mock-*.log"))
    assert {"> INFO timeout_match 1000000", "> INFO time_increment 500000", "2,2 is tempting"} <= set(log)
    left = [int(line.split()[-1]) for line in log if "time_left" in line]
    assert (left[0], left.count(1_000_000)) == (1_000_000, 2)
    assert 1_000_000 < left[1] <= 1_500_000


def test_an_engine_that_hangs_on_a_clock_loses_on_time(engines, book, monkeypatch):
    monkeypatch.setattr(engine, "LOADING_SECONDS", 0)
    monkeypatch.setattr(engine, "GRACE_SECONDS", 0.05)
    players = [engines.player("hang"), "random"]
    assert play_match(players, games=2, size=7, openings=book, clock="mock=0.05").players[0].overruns == 2


@pytest.fixture
def brain(tmp_path, monkeypatch):
    """A program in a folder of its own, which names the folder that it runs in when it fails."""
    pytest.importorskip("fcntl")
    (program := tmp_path / "brain" / "pbrain-where").parent.mkdir()
    program.write_text('#!/bin/sh\nbasename "$(pwd -P)" >&2\nexit 1\n')
    program.chmod(0o755)
    (tmp_path / "data").mkdir()
    (tmp_path / "weights.bin").touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("player", "folder"),
    [
        ("cmd=brain/pbrain-where", "brain"),
        ("cmd=brain/pbrain-where --depth 3,dir=data", "data"),
        ("cmd=./pbrain-where,dir=brain", "brain"),
        ("cmd=brain/pbrain-where --model=weights.bin", None),
        ("cmd=sh brain/pbrain-where", None),
    ],
)
def test_an_engine_starts_in_its_own_folder_unless_its_command_needs_ours(brain, tmp_path, player, folder):
    with pytest.raises(EngineError, match=f": {folder or tmp_path.name}$"):
        make_player(f"engine:{player}").prepare(Board())


def test_an_engine_is_sent_its_own_options_before_its_first_move(engines):
    with make_player(engines.player("plain", ",info.caution_factor=2,INFO.Book=my file.bin")) as player:
        player.choose(Board(9))
    [log] = engines.logs()
    assert {"INFO caution_factor 2", "INFO Book my file.bin"} <= set(log[: log.index("BEGIN")])


def test_moves_without_a_search_are_counted_in_the_table_and_saved(engines, play):
    players = [engines.player(f"report {UNSEARCHED}"), "random"]
    result, _ = play(players, games=2)
    moves = sum(game.turns[game.colour_of("mock")].taken for game in result.games)
    assert [player.unsearched_moves for player in result.players] == [moves, 0]
    assert f"mock made {moves} moves without a search" in format_text(play(players, games=2)[0])


def test_our_own_engine_searches_every_move_at_a_fast_pace(model_file, book):
    command = f"{sys.executable} -m alphazero.gomocup --player net:model={model_file}"
    players = [f"engine:cmd={command},time=0.01,timeout=600", "random"]
    ours = play_match(players, games=2, size=7, openings=book, max_moves=9, concurrency=1).players[0]
    assert (ours.forfeits, ours.unsearched_moves) == (0, 0)
