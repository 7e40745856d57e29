"""The reasons for moves, in words and against the slow rules."""

import random
from collections import Counter

import pytest

from alphazero import Candidate, Limit, make_player
from alphazero.analysis.puzzles import Puzzle, prove, shipped_puzzles
from alphazero.analysis.reasons import explain_mistake, explain_move, reasons_for, refute
from alphazero.analysis.threats import with_turn
from gomoku import Board, parse_point
from gomoku.position import Position
from mcts.solver.proof import Proof
from mcts.solver.search import Solution
from tests import reference
from tests.proofs import check


def board_with(black, white="", turn="black", **game):
    return Board.from_stones(black.split(), white.split(), turn=turn, **game)


def point(name, size=15):
    return parse_point(name, size)


@pytest.mark.parametrize(
    ("black", "white", "move", "words"),
    [
        ("h8 i8 j8 k8", "", "g8", "g8 makes 5 in a row."),
        ("", "f5 g5 h5", "e5", "e5 blocks the open three on row 5."),
        ("h4", "h5 h6 h7 h8", "h9", "h9 blocks the four on column h."),
        ("", "h5 h6 h7 h8", "h9", "h9 blocks one end of the open four on column h."),
        ("e8 f8 g8 h7 h9", "d8", "h8", "h8 makes a four and a three at once."),
        ("g8 i8 h7 h9", "", "h8", "h8 makes two open threes at once."),
        ("f6 g7 h8", "", "i9", "i9 makes an open four on a diagonal."),
        ("e6 e7", "f5 g5 h5", "e5", "e5 blocks the open three on row 5 and makes an open three on column e."),
        ("", "g8 i8 h7 h9", "h8", "h8 takes the point where white would make two open threes at once."),
        ("e8 f8 g8 h7", "d8", "h10", "h10 prepares a four and a three at once at h8."),
        ("h8", "", "i8", "i8 makes an open two on row 8."),
        ("", "f5 g5 h5", "d5", "d5 takes the point where white would make a four."),
        ("", "", "h8", "h8 looks best."),
    ],
)
def test_a_hint_in_words(black, white, move, words):
    assert explain_move(board_with(black, white), Candidate(move=point(move))) == words


def test_where_four_win_the_rows_have_their_own_lengths():
    board = board_with("", "c3 d3", size=8, connect=4)
    assert explain_move(board, Candidate(move=point("e3", 8))) == "e3 blocks the open two on row 3."


def test_a_three_that_black_may_not_extend_is_no_open_three():
    stones = "g8 h8 j8 i9 i10 i11", "i12"  # i8 would be two fours.
    freestyle, renju = (board_with(*stones, turn="white", rule=rule) for rule in ("freestyle", "renju"))
    assert [reason.verb for reason in reasons_for(freestyle, point("f8"))] == ["blocks"]
    assert "blocks" not in [reason.verb for reason in reasons_for(renju, point("f8"))]


@pytest.mark.parametrize(
    ("black", "white", "move", "words"),
    [
        (
            "",
            "f5 g5 h5",
            "a1",
            "White has an open three on row 5, and at e5 makes an open four, which cannot be blocked",
        ),
        ("e5", "f5 g5 h5 i5", "a1", "White has a four on row 5, and wins at j5"),
        ("d8 h4", "e8 f8 g8 h5 h6 h7", "a1", "White makes two fours at once at h8"),
        pytest.param("", "f5 g5 h5", "e5", None, id="a block"),
        pytest.param("a1 a2 a3", "f5 g5 h5", "a4", None, id="a four keeps the turn"),
        pytest.param("a1 a2 a3", "f5 g5 h5 f9 g9 h9", "o1", None, id="nothing else would help"),
    ],
)
def test_a_move_that_loses_at_once_is_refuted(black, white, move, words):
    refutation = refute(board_with(black, white), point(move))
    assert (refutation and refutation.text) == words


def test_a_mistake_is_explained_without_its_answer():
    board, better = board_with("h8 i8 j8", "c3 c4"), Candidate(move=point("g8"), win_in=3)
    words = explain_mistake(board, point("a15"), better, Candidate(move=point("k8")), "You")
    assert words == "You had a forced win here, in 2 moves."


class SlowRules:
    """What a stone makes, by trying stones under the reference rules."""

    def __init__(self, board):
        self.size, self.rule = board.size, board.rule

    def legal(self, stones, at, colour):
        forbidden = self.rule == "renju" and colour == "black"
        empty = reference.is_empty(stones, at, self.size)
        return empty and not (forbidden and reference.is_forbidden(stones, at, self.size))

    def near(self, stones, at, line):
        points = (reference.shifted(at, line, distance) for distance in range(-4, 5))
        return [each for each in points if reference.is_empty(stones, each, self.size)]

    def fives(self, stones, at, line):
        """The points that complete a five through a stone."""
        colour, found = stones[at], []
        for gap in self.near(stones, at, line):
            row = reference.row({**stones, gap: colour}, gap, line)
            if at in row and reference.wins(dict.fromkeys(row - {gap}, colour), gap, colour, self.rule):
                found.append(gap)
        return found

    def on_line(self, stones, at, line):
        colour = stones[at]
        if fives := self.fives(stones, at, line):
            straight = len(fives) == 2 and len(reference.row(stones, at, line)) == 4
            return ["open four"] if straight else ["four"] * len(fives)
        for gap in self.near(stones, at, line):
            grown = {**stones, gap: colour}
            straight = len(reference.row(grown, at, line)) == 4 and len(self.fives(grown, at, line)) == 2
            if straight and self.legal(stones, gap, colour) and not reference.wins(stones, gap, colour, self.rule):
                return ["open three"]
        return []

    def made(self, stones, at, colour):
        assert self.legal(stones, at, colour)
        if reference.wins(stones, at, colour, self.rule):
            return "five"
        shapes = Counter(each for line in reference.LINES for each in self.on_line({**stones, at: colour}, at, line))
        if shapes["open four"] or shapes["four"] > 1:
            return "open four" if shapes["open four"] else "two fours"
        if shapes["four"]:
            return "four and three" if shapes["open three"] else "four"
        return [None, "open three", "two threes"][min(2, shapes["open three"])]


def check_reason(board, move, reason):
    rules, stones, colour = SlowRules(board), reference.stones_of(board), board.turn
    after, opponent = {**stones, move: colour}, reference.other(colour)
    named = {"on row": [(1, 0)], "on column": [(0, 1)], "on a diagonal": [(1, 1), (-1, 1)]}
    lines = next((named[words] for words in named if words in reason.text), reference.LINES)
    if reason.verb == "blocks":
        stone = reason.rows[0][0]
        (line,) = [line for line in lines if stone in [reference.shifted(move, line, n) for n in range(-5, 6)]]
        before, left = rules.on_line(stones, stone, line), rules.on_line(after, stone, line)
        assert (stones[stone], reason.shape in before, left != before) == (opponent, True, True)
    elif reason.verb == "prevents":
        assert rules.made(stones, move, opponent) == reason.shape
    elif reason.verb == "prepares":
        assert rules.made(after, reason.point, colour) == reason.shape
    elif reason.shape == "open two":
        rules.rule = "freestyle"  # A two is open whatever later stones may make forbidden.
        grown = [({**after, gap: colour}, line) for line in lines for gap in rules.near(after, move, line)]
        assert any(rules.on_line(each, move, line) == ["open three"] for each, line in grown)
    else:
        assert rules.made(stones, move, colour) == reason.shape
        assert " on " not in reason.text or any(reason.shape in rules.on_line(after, move, line) for line in lines)


def check_forced_win(board, candidate):
    """Have the solver answer every defence to a move, and play all that through by the slow rules."""

    def win(position):
        return prove(Puzzle(Position.from_board(position), candidate.win_in // 2))

    after = with_turn(board, board.turn, candidate.move)
    answers = {reply: win(with_turn(after, after.turn, reply)) for reply in after.legal_moves()}
    ordered = dict(sorted(answers.items(), key=lambda answer: -answer[1].win_in))
    proof = Proof(candidate.move, ordered, min(answers.values(), key=lambda answer: answer.win_in))
    assert proof.win_in <= candidate.win_in
    check(Solution(result="win", pv=proof.main_line(board), proof=proof), board)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["freestyle", "renju"])
def test_the_reasons_of_hints_in_a_hundred_positions_hold_by_the_slow_rules(rule):
    rng, verbs = random.Random(1), Counter()
    with make_player("net") as player:
        for puzzle in rng.sample(shipped_puzzles(rule), 100):
            board = puzzle.position.board()
            for _ in range(rng.randrange(len(board.moves))):
                board.pop()
            best = player.choose(board, Limit(nodes=30, analyse=True, solver=False)).best
            for reason in reasons_for(board, best.move):
                check_reason(board, best.move, reason)
                verbs[reason.verb] += 1
            if "forced win" in explain_move(board, best) and best.win_in <= 7:  # Longer ones take too long here.
                check_forced_win(board, best)
                verbs["wins"] += 1
    assert (len(verbs), verbs.total() - verbs["wins"] >= 75) == (5, True)  # A quiet move may have no reason.
