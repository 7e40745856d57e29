from dataclasses import replace

import pytest

from alphazero.analysis.annotate import read_review, reviewed
from alphazero.analysis.review import analyse_position, analysis_limit, judge_move, on_all_cores, review_game
from alphazero.players.base import Analysis, Candidate, Limit, Player
from alphazero.players.spec import make_player, parse_player
from gomoku.records import format_games, parse_games


def test_exact_values_find_exactly_the_losing_move():
    [game] = parse_games("b2b3a1c3a3a2c1", size=3)  # Only a corner answers the centre.
    review = list(review_game(make_player("perfect"), game, Limit()))
    assert [item.value for item in review] == [0, -1, 1, -1, 1, -1, 1]
    assert [item.mistake for item in review] == [False, True, False, False, False, False, False]
    assert review[1].best.move in [(0, 0), (0, 2), (2, 0), (2, 2)]


class Scripted(Player):
    """Gives each position, by its moves, the listed candidates; to any other, a value of 0."""

    def __init__(self, script):
        self.script = {tuple(parse_games(moves)[0].moves): answers for moves, answers in script.items()}

    def think(self, board, limit=None):
        answers = self.script.get(tuple(board.moves), {"o15": 0.0})
        moves = {parse_games(move)[0].moves[0]: value for move, value in answers.items()}
        yield Analysis(candidates=tuple(Candidate(move=move, value=value) for move, value in moves.items()))


def mistakes(script):
    review = review_game(Scripted(script), parse_games("h8a1c3e5")[0], Limit())
    return {ply: item.best.move for ply, item in enumerate(review, 1) if item.mistake}


def test_a_move_that_turns_the_game_is_marked_though_the_analyser_chose_it():
    script = {"h8a1c3": {"e5": 0.4, "a15": 0.3, "b15": 0.2}, "h8a1c3e5": {"o15": 1.0}, "h8a1c3a15": {"o15": 1.0}}
    assert mistakes(script) == {4: (1, 0)}


def test_where_the_search_tried_no_other_move_the_networks_next_choice_is_tried():
    class WithPolicy(Scripted):
        def think(self, board, limit=None):
            yield replace(next(super().think(board)), policy={(4, 10): 0.9, (0, 0): 0.02, (1, 0): 0.08})

    player, board = WithPolicy({"h8a1c3": {"e5": 0.4}}), parse_games("h8a1c3")[0].board()
    verdict = judge_move(player, board, (4, 10), -1.0, Limit())
    assert (verdict.mistake, verdict.best.move) == (True, (1, 0))


def test_a_loss_that_is_seen_late_is_traced_to_its_cause():
    script = {"h8": {"a1": 0.0, "b15": 0.0}, "h8a1": {"c3": 0.0}, "h8a1c3": {"e5": 0.0}, "h8a1c3e5": {"o15": 1.0}}
    assert mistakes(script) == {2: (1, 0)}


def test_a_better_move_must_hold_up_under_the_same_search():
    script = {"h8a1c3": {"a15": 0.0}, "h8a1c3e5": {"o15": 0.5}}
    assert 4 in mistakes(script)
    assert 4 not in mistakes(script | {"h8a1c3a15": {"o15": 0.5}})


def test_a_win_by_fours_is_shown_whoever_analyses():
    board = parse_games("h8a1i8a3j8a5")[0].board()
    best = analyse_position(make_player("random"), board, Limit()).best
    assert (best.win_in, best.value) == (3, 1)
    for move in best.pv:
        board.push(move)
    assert board.outcome == "black"


@pytest.mark.parametrize(
    ("player", "outer", "bounds"),
    [
        ("net", None, {"nodes": 400}),
        ("net", Limit(depth=3), {"nodes": 400}),
        ("net", Limit(time=5), {"time": 5}),
        ("net:sims=50,time=9", Limit(time=5, nodes=80), {"time": 5, "nodes": 50}),
        ("alphabeta:depth=4", None, {"depth": 4}),
    ],
)
def test_analysis_is_always_bounded(player, outer, bounds):
    assert analysis_limit(parse_player(player), outer) == Limit(analyse=True, **bounds)


def test_a_second_review_replaces_the_values_of_the_first_but_not_the_users():
    [game] = parse_games("(;B[hh];W[ao]C[mine];B[cm]V[7])")
    for value in (0.1, 0.2):
        script = {"h8a1": {"c3": value}, "h8a1c3": {"e5": -value}}
        game = reviewed(game, review_game(Scripted(script), game, Limit()))
    assert game.node(2).properties == {"C": ["mine\nBlack's win chance: 60%."], "V": ["0.200"]}
    assert game.node(3).properties["V"] == ["7"]


def test_a_review_is_read_back_from_its_file():
    [game] = parse_games("h8a1c3e5")
    script = {"h8": {"b15": 0.3}, "h8b15": {"c3": -0.301}, "h8a1": {"c3": 0.1}, "h8a1c3": {"e5": -0.1}}
    review = list(review_game(Scripted(script), game, Limit()))
    [opened] = parse_games(format_games([reviewed(game, review)], "sgf"))
    read = read_review(opened)
    assert [(each.ply, each.move, each.value) for each in read] == [
        (each.ply, each.move, pytest.approx(each.value)) for each in review
    ]
    assert [each.best.pv for each in read if each.mistake] == [review[1].best.pv]
    assert read_review(game) == []


def test_a_review_by_the_first_release_is_read_and_replaced():
    mistake = "C[mine\nBlack's win chance: 90%.\nA mistake: better was h9 (40% for white).]V[0.800]BM[1]"
    [game] = parse_games(f"(;B[hh](;W[aa]{mistake})(;W[hg]C[Better: 40% for white.];B[ig]))")
    [verdict] = read_review(game)
    assert (verdict.ply, verdict.value, verdict.mistake, verdict.best.pv) == (2, -0.8, True, ((7, 6), (8, 6)))
    played, better = reviewed(game, review_game(Scripted({}), game, Limit())).node(1).children
    assert (played.properties, better.comment) == ({"C": ["mine\nBlack's win chance: 50%."], "V": ["0.000"]}, "")


def test_a_better_line_that_the_user_has_added_to_outlasts_its_verdict():
    [game] = parse_games("h8a1")
    game = reviewed(game, review_game(Scripted({"h8a1": {"c3": 0.9}}), game, Limit()))
    _, better = game.node(1).children
    untouched = reviewed(game, review_game(Scripted({}), game, Limit()))
    better.children[0].comment = "mine"
    annotated = reviewed(game, review_game(Scripted({}), game, Limit()))
    assert (len(untouched.node(1).children), annotated.node(1).children[1].children[0].comment) == (1, "mine")


@pytest.mark.parametrize(
    ("player", "limit", "threads"),
    [
        ("net", None, 6),
        ("net", Limit(time=5), 6),
        ("net", Limit(nodes=30_000), 6),
        ("net", Limit(nodes=800), None),
        ("net:threads=2", None, 2),
        ("alphabeta", None, None),
    ],
)
def test_a_long_analysis_uses_every_core(monkeypatch, player, limit, threads):
    monkeypatch.setattr("alphazero.analysis.review.cores", lambda: 6)
    assert on_all_cores(parse_player(player), limit).options.get("threads") == threads
