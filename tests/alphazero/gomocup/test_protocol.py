"""The engine in this process, with players that the tests control."""

import os
import random
import re
import threading
from queue import Queue

import pytest

from alphazero.gomocup import worker
from alphazero.gomocup.inbox import Inbox
from alphazero.gomocup.protocol import Protocol
from alphazero.gomocup.thinker import Thinker
from alphazero.players.base import Analysis, Candidate, Player
from alphazero.players.spec import parse_player
from gomoku import Board, GomokuError
from tests.damage import damaged

PATIENCE = 120
# Black threatens 7,7, which would make two open threes.
CROSS = ["6,7,1", "0,0,2", "8,7,1", "0,2,2", "7,6,1", "0,4,2", "7,8,1", "0,6,2"]


class Scripted(Player):
    """Plays the first legal point, and records what it was asked."""

    def __init__(self):
        self.boards, self.limits, self.specs = [], [], []
        self.value, self.endless, self.error = 0.5, False, None
        self.loaded, self.thinking = threading.Event(), threading.Event()
        self.loaded.set()

    def prepare(self, board):
        assert self.loaded.wait(PATIENCE)
        if self.error:
            raise self.error

    def think(self, board, limit=None):
        self.boards.append(board.copy())
        self.limits.append(limit)
        moves = board.legal_moves()[:3]
        while True:
            yield Analysis(candidates=tuple(Candidate(move=move, value=self.value) for move in moves))
            self.thinking.set()
            if not self.endless:
                return
            threading.Event().wait(0.01)


class LocalThinker(Thinker):
    """Runs the worker on a thread, where a test can reach its player."""

    def _launch(self):
        (their_tasks, tasks), (reports, their_reports) = os.pipe(), os.pipe()

        def serve():
            with open(their_tasks, "rb") as reader, open(their_reports, "wb") as writer:
                worker.serve(reader, writer)

        threading.Thread(target=serve, daemon=True).start()
        return open(tasks, "wb"), open(reports, "rb"), lambda: 0


class Engine:
    def __init__(self, player, thinker=LocalThinker, loading_seconds=0):
        self.inbox, self.output, self.messages = Inbox(), Queue(), []
        self.thinker = thinker(parse_player(player))
        protocol = Protocol(self.inbox, self.output.put, self.thinker, loading_seconds)
        self.thread = threading.Thread(target=protocol.run, daemon=True)
        self.thread.start()

    def send(self, *lines):
        for line in lines:
            self.inbox.put(line)

    def ask(self, *lines):
        self.send(*lines)
        while (reply := self.output.get(timeout=PATIENCE)).startswith("MESSAGE"):
            self.messages.append(reply)
        return reply

    def close(self):
        self.inbox.close()
        self.thread.join(PATIENCE)
        self.thinker.close()
        assert not self.thread.is_alive()


@pytest.fixture
def player(monkeypatch):
    player = Scripted()
    monkeypatch.setattr(worker, "make_player", lambda spec: player.specs.append(spec) or player)
    yield player
    player.loaded.set()


@pytest.fixture
def engine(player):
    engine = Engine("net")
    assert engine.ask("START 15") == "OK"
    yield engine
    engine.close()
    assert engine.output.empty()


def test_a_game(engine, player):
    assert re.fullmatch(r'name="Gomoku Zero", version="[^"]+", author="[^"]+"', engine.ask("ABOUT"))
    assert engine.ask("BEGIN") == "0,0"
    assert engine.ask("turn 1 , 0") == "2,0"
    assert engine.ask("TAKEBACK 2,0") == engine.ask("TAKEBACK 1,0") == "OK"
    assert engine.ask("TURN 5,5") == "1,0"
    assert player.boards[-1].moves == [(0, 0), (5, 5)]
    assert engine.ask("RESTART") == "OK"
    assert engine.ask("PLAY 0,0") == "0,0"
    assert engine.ask("TURN 1,0") == "2,0"
    assert engine.ask("RECTSTART 20,20") == "OK"
    assert engine.ask("BEGIN") == "0,0"
    assert player.boards[-1].size == 20
    assert len(player.specs) == 1, "the player, and so its tree, is kept"


@pytest.mark.parametrize(
    ("stones", "turn", "black"),
    [
        (["3,3,1", "4,4,2"], "black", (3, 3)),
        (["4,4,2", "3,3,1"], "black", (3, 3)),
        (["3,3,1", "4,4,2", "5,5,2"], "white", (4, 4)),
        (["3,3,1", "5,3,1", "9,9,1", "4,4,2"], "black", (3, 3)),
    ],
)
def test_board_fields_are_owners_not_colours(engine, player, stones, turn, black):
    assert engine.ask("BOARD", *stones, "DONE") == "0,0"
    assert (player.boards[-1].turn, player.boards[-1].stone(black)) == (turn, "black")


@pytest.mark.parametrize(("code", "rule"), [(0, "freestyle"), (1, "standard"), (4, "renju")])
def test_rules(engine, player, code, rule):
    assert engine.ask(f"info RULE {code}", "BEGIN") == "0,0"
    assert player.boards[-1].rule == rule


@pytest.mark.parametrize("code", ["2", "3", "12", "x"])
def test_an_unsupported_rule_is_refused_at_the_next_request(engine, code):
    assert engine.ask(f"INFO rule {code}", "TURN 0,0").startswith("ERROR unsupported rule")
    assert engine.ask("INFO rule 0", "TURN 0,0") == "1,0"


@pytest.mark.parametrize(
    ("lines", "reply"),
    [
        (["START 4"], "ERROR unsupported size"),
        (["START 23"], "ERROR unsupported size"),
        (["START " + "9" * 5000], "ERROR expected"),
        (["RECTSTART 8,6"], "ERROR unsupported size 8x6; boards are square"),
        (["BEGIN"], "ERROR BEGIN needs an empty board"),
        (["TURN 0,0"], "ERROR 0,0 is occupied"),
        (["TURN -1,3"], "ERROR -1,3 is off"),
        (["TURN h8"], "ERROR expected TURN x,y"),
        (["TAKEBACK 9,9"], "ERROR there is no stone"),
        (["BOARD", "1,1,1", "oops", "2,2,2", "DONE"], "ERROR expected x,y,field"),
        (["BOARD", "1,1,1", "1,1,2", "DONE"], "ERROR 1,1 is occupied"),
        (["BOARD", "1,1,3", "DONE"], "ERROR a stone's field"),
        (["SWAP2BOARD", "1,1", "DONE"], "ERROR SWAP2BOARD takes"),
        (["hello world"], "UNKNOWN"),
        (["INFO", "INFO timeout_turn soon", "INFO max_node inf", "INFO colour blue", "DONE"], "UNKNOWN"),
    ],
)
def test_bad_input_gets_one_reply_and_changes_nothing(engine, player, lines, reply):
    assert engine.ask("BEGIN") == "0,0"
    assert engine.ask(*lines).startswith(reply)
    assert engine.ask("TURN 1,0") == "2,0"
    assert player.boards[-1].moves == [(0, 0), (1, 0)]


def test_a_request_before_start(player):
    engine = Engine("net")
    assert (
        engine.ask("BOARD", "1,1,2", "DONE") == engine.ask("RESTART") == "ERROR there is no board yet; send START first"
    )
    engine.close()


def test_a_finished_game_has_no_move(engine):
    assert engine.ask("BOARD", *(f"{x},5,2" for x in range(5)), "DONE").startswith("ERROR the game is over")


def test_the_opponents_foul_is_left_to_the_manager(engine, player):
    theirs = [line[:-1] + str(3 - int(line[-1])) for line in CROSS]
    assert engine.ask("INFO rule 4", "yxboard", *theirs, "done", "TURN 7,7") == "1,0"
    assert (player.boards[-1].stone((7, 7)), player.boards[-1].turn) == ("black", "white")


def test_limits_reach_the_player(engine, player):
    settings = ["timeout_turn 100000", "max_node 50", "max_depth -1", "max_memory 367001600", "thread_num 1"]
    assert engine.ask(*(f"INFO {setting}" for setting in settings), "BEGIN") == "0,0"
    limit, options = player.limits[-1], player.specs[-1].options
    assert (limit.nodes, limit.depth, options["threads"]) == (50, None, 1)
    assert 0 < limit.time < 100
    assert 0 < options["memory"] < 150


def test_a_player_that_is_still_loading_does_not_cost_the_game(engine, player):
    player.loaded.clear()
    assert engine.ask("START 20") == "OK"
    four = ["3,3,2", "2,3,1", "4,3,2", "9,9,1", "5,3,2", "9,11,1", "6,3,2"]
    assert engine.ask("INFO timeout_turn 100", "BOARD", *four, "DONE") == "7,3"
    assert "without a search" in engine.messages[-1]
    player.loaded.set()
    assert engine.ask("INFO timeout_turn 100000", "TURN 15,15") == "0,0"
    assert player.boards[-1].moves[-2:] == [(7, 3), (15, 15)]


def test_start_waits_for_the_player_as_long_as_the_manager_allows(player):
    player.loaded.clear()
    patient, hurried = Engine("net", loading_seconds=PATIENCE), Engine("net", loading_seconds=0.05)
    patient.send("START 15")
    assert (hurried.ask("START 15"), patient.output.empty()) == ("OK", True)
    player.loaded.set()
    assert patient.ask() == "OK"
    patient.close()
    hurried.close()


def test_a_loaded_player_that_is_late_still_gives_the_move(engine, player):
    assert engine.ask("BEGIN") == "0,0"
    player.loaded.clear()  # The new rule holds it up, as a busy machine would.
    threading.Timer(0.2, player.loaded.set).start()
    assert engine.ask("INFO rule 1", "INFO timeout_turn 10", "TURN 5,5") == "1,0"
    assert not any("without a search" in message for message in engine.messages)


@pytest.mark.parametrize("stop", ["yxstop", "END"])
def test_a_search_can_be_stopped(engine, player, stop):
    player.endless = True
    engine.send("BEGIN")
    assert player.thinking.wait(PATIENCE)
    assert engine.ask(stop) == "0,0"


def test_a_search_that_overruns_is_cut_off(engine, player):
    player.endless = True
    assert engine.ask("INFO time_left 300", "BEGIN") in ("0,0", "7,7")


def test_a_player_that_fails_is_reported_and_not_replaced(engine, player):
    player.error = GomokuError("too large")
    assert engine.ask("START 20") == "OK"
    assert engine.ask("BEGIN") == "ERROR net cannot play: too large"
    assert engine.thinker.failed


def test_swap2(engine, player):
    offered = engine.ask("SWAP2BOARD", "DONE").split()
    assert len(set(offered)) == 3
    assert engine.ask("SWAP2BOARD", *offered, "DONE") not in [*offered, "SWAP"]
    assert player.boards[-1].turn == "white"
    player.value = -0.5
    assert engine.ask("SWAP2BOARD", "1,1", "2,2", "3,3", "4,4", "5,5", "DONE") == "SWAP"


def test_yixin_board(engine, player):
    assert engine.ask("yxshowinfo", "info rule 2", "start 15 15") == "OK"
    assert engine.messages[0].startswith("MESSAGE INFO MAX_THREAD_NUM ")
    engine.send("yxhashclear", "yxblockpath", "3,4", "done", "yxstop")
    assert engine.ask("yxboard", *CROSS, "done", "yxshowforbid") == "FORBID 0707."
    assert engine.ask("yxnbest 2") == "1,0"
    assert engine.messages[-2:] == ["MESSAGE (1) 75% | 0 nodes | a14", "MESSAGE (2) 75% | 0 nodes | a13"]
    assert (player.limits[-1].analyse, player.limits[-1].lines) == (True, 2)
    assert engine.ask("yxshowforbid") == "FORBID .", "white is to move"


@pytest.mark.slow
def test_the_players_process_is_started_again_after_a_crash():
    engine = Engine("random", Thinker)
    assert engine.ask("START 5") == "OK"
    assert engine.ask("BEGIN").count(",") == 1
    (first := engine.thinker._process).kill()
    first.wait()
    # Whether this request still meets the dead process is a matter of timing.
    assert re.fullmatch(r"\d,\d|ERROR random cannot play: its process ended .*", engine.ask("BOARD", "DONE"))
    assert re.fullmatch(r"\d,\d", engine.ask("BOARD", "DONE"))
    engine.close()
    assert engine.thinker._process is not first
    assert engine.thinker._process.returncode is not None


def test_a_real_player_finishes_a_game_against_itself():
    engine, board = Engine("alphabeta:depth=2"), Board(9, "renju")
    assert engine.ask("START 9", "INFO rule 4") == "OK"
    while not board.outcome:
        stones = [f"{x},{y},{1 + (len(board.moves) - ply) % 2}" for ply, (x, y) in enumerate(board.moves)]
        board.push(tuple(map(int, engine.ask("BOARD", *stones, "DONE").split(","))))
    engine.close()
    assert len(engine.messages) == len(board.moves) >= 9


def test_the_time_left_outlasts_the_start_that_follows_it(engine, player):
    assert engine.ask("INFO timeout_match 180000000", "INFO time_left 3000000", "start 15 15") == "OK"
    assert engine.ask("board", "7,7,2", "done") == "0,0"
    assert player.limits[-1].time < 1000
    assert engine.ask("START 15") == "OK"
    assert engine.ask("BEGIN") == "0,0"
    assert player.limits[-1].time > 3000, "a new game has the whole clock"


def test_yixin_boards_swap2(engine, player):
    def replies(*lines):
        engine.messages.clear()
        assert engine.ask(*lines, "ABOUT").startswith("name=")
        return [line.removeprefix("MESSAGE SWAP2 ") for line in engine.messages if "SWAP2" in line]

    three, five = ["yxboard", "1,1,2", "2,2,1", "3,3,2"], ["yxboard", "1,1,2", "2,2,1", "3,3,2", "4,4,1", "5,5,2"]
    offered = [line.split(" ", 1) for line in replies(*three, "done", "yxswap2step1")]
    assert [word for word, _ in offered] == ["MOVE1", "MOVE2", "MOVE3"]
    assert len({point for _, point in offered}) == 3
    for player.value, answers in [(0.5, ["SWAP1 NO", "SWAP2 NO"]), (-0.5, ["SWAP1 YES", "SWAP2 YES"])]:
        assert replies(*three, "done", "yxswap2step2", *five, "done", "yxswap2step3") == answers
    assert engine.ask("yxswap2step2").startswith("ERROR this step of swap2 comes after 3 stones")


def test_damaged_conversations_leave_the_engine_able_to_play(engine):
    clean = b"INFO timeout_turn 0\nINFO rule 4\nRECTSTART 9,9\nyxboard\n1,1,1\n2,2,2\ndone\nPLAY 3,3\nTAKEBACK 3,3\n"
    rng, replies = random.Random(0), set()
    for _ in range(300):
        engine.send(*damaged(clean, rng).decode(errors="replace").split("\n"), "DONE", "ABOUT")
        while not (reply := engine.ask()).startswith("name="):
            replies.add(reply.split()[0])
    assert {reply for reply in replies if not reply[0].isdigit()} == {"OK", "ERROR", "UNKNOWN"}
    assert engine.ask("INFO rule 0", "START 15") == "OK"
    assert re.fullmatch(r"\d+,\d+", engine.ask("BEGIN"))


OPEN_THREE = ["7,5,1", "0,0,2", "7,6,1", "0,14,2", "7,7,1", "14,0,2"]


@pytest.fixture
def real_engine():
    engine = Engine("net", loading_seconds=PATIENCE)
    assert engine.ask("yxshowinfo", "INFO max_node 600", "START 15 15") == "OK"
    yield engine
    engine.close()


@pytest.mark.slow
def test_a_blocked_point_is_not_played_until_it_is_freed(real_engine):
    assert real_engine.ask("yxblock", "7,4", "7,8", "done", "start 15 15") == "OK"
    assert real_engine.ask("board", *OPEN_THREE, "done") not in ("7,4", "7,8")
    assert real_engine.ask("yxblockundo", "7,8", "done", "board", *OPEN_THREE, "done") == "7,8"
    assert real_engine.ask("yxblock", "7,8", "done", "yxblockreset", "board", *OPEN_THREE, "done") in ("7,4", "7,8")


@pytest.mark.slow
@pytest.mark.parametrize(("command", "moves"), [("yxbalanceone 0", 1), ("yxbalancetwo 0", 2)])
def test_a_balancing_move_leaves_an_even_game(real_engine, command, moves):
    answer = real_engine.ask("INFO max_node 2000", "yxboard", "7,7,1", "6,7,2", "6,8,1", "8,8,2", "done", command)
    assert re.fullmatch(" ".join([r"\d+,\d+"] * moves), answer)
    assert 35 <= int(re.search(r"(\d+)%", real_engine.messages[-1])[1]) <= 65


def test_blocks_hold_without_a_search_and_may_not_cover_the_board(engine, player):
    player.loaded.clear()
    assert engine.ask("START 5") == "OK"
    points = [f"{x},{y}" for x in range(5) for y in range(5)]
    assert engine.ask("yxblock", *points, "done", "BEGIN").startswith("ERROR every legal move is blocked")
    assert engine.ask("yxblockundo", "4,4", "done", "INFO timeout_turn 10", "BEGIN") == "4,4"
