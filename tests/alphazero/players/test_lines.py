import numpy as np
import pytest

from alphazero import Analysis, Candidate, Limit, Player, make_player
from alphazero.players.lines import with_mirror_images
from gomoku import Board, GomokuError, format_point, parse_point
from gomoku.records import parse_games
from mcts.lines import LinePlanner
from mcts.result import ROW
from mcts.tree import LONGEST_PLAN


def board_of(moves, rule="renju"):
    return parse_games(moves, rule=rule)[0].board()


def points(*names):
    return [parse_point(name, 15) for name in names]


def analysed(board, nodes, player="net", **asked):
    with make_player(player) as analyser:
        return analyser.choose(board, Limit(nodes=nodes, analyse=True, solver=False, **asked))


@pytest.mark.slow
def test_fifth_moves_that_lose_are_not_listed_as_even():
    analysis = analysed(board_of("h8h9h6i9"), 15_000, lines=5)
    chances = {format_point(each.move, 15): (1 + each.value) / 2 for each in analysis.candidates}
    assert (len(chances), analysis.nodes) == (5, 15_000)
    assert min(each.visits for each in analysis.candidates if not each.proven) > 1000
    assert all(chances.get(move, 0) < 0.2 for move in ("g6", "h7", "g7"))


@pytest.mark.parametrize("limit", [None, Limit(nodes=1500, analyse=True, solver=False)], ids=["play", "analysis"])
def test_a_move_with_a_few_visits_has_no_value(limit):
    best, *others = make_player("net:sims=1500").choose(board_of("h8h9h6i9"), limit).candidates
    assert best.value is not None
    assert {each.value for each in others if each.visits < 32 and not each.proven} == {None}


@pytest.mark.parametrize("player", ["net", "policy", "alphabeta", "mcts", "level:n=1", "level:n=8"])
def test_mirror_images_count_once(player):
    board = board_of("h8")
    candidates = analysed(board, 400, player, lines=4).candidates
    every = [point for each in candidates for point in (each.move, *each.mirrors)]
    assert len(every) == len(set(every))
    assert all(with_mirror_images(board, [each.move]) == {each.move, *each.mirrors} for each in candidates)


@pytest.mark.parametrize("player", ["net", "policy", "alphabeta", "mcts", "random", "level:n=8"])
@pytest.mark.parametrize("analyse", [False, True])
def test_excluded_moves_are_not_chosen_even_if_they_win(player, analyse):
    board, wins = board_of("h8a1i8a3j8a5k8a7"), points("g8", "l8")
    with make_player(player) as analyser:
        analysis = analyser.choose(board, Limit(nodes=200, exclude=wins, analyse=analyse))
        assert all(board.is_legal(each.move) and each.move not in wins for each in analysis.candidates)
        if player in ("net", "alphabeta"):
            assert analyser.choose(board, Limit(nodes=200)).best.win_in == 1


def test_a_loss_among_the_allowed_moves_is_not_kept_as_a_loss_of_the_position():
    board, player = board_of("h8g8i8a3j8a5k8"), make_player("net:sims=50")
    assert player.choose(board, Limit(exclude=points("l8"))).best.loss_in == 2
    best = player.choose(board).best
    assert ([best.move], best.loss_in) == (points("l8"), None)


def test_the_other_lines_are_searched_beside_a_proven_win():
    first, second, third = analysed(board_of("h8a1i8a3j8a5k8a7"), 300, lines=3).candidates
    assert (first.win_in, second.win_in, {first.move, second.move}) == (1, 1, set(points("g8", "l8")))
    assert third.value is not None


def test_the_most_even_moves_are_found_where_one_side_leads():
    board = board_of("h8h9h6i9")
    best, even = (analysed(board, 2000, target=target).best for target in (None, 0.0))
    assert abs(even.value) < 0.15 < 0.25 < best.value


def test_a_search_of_lines_goes_on_from_the_last():
    board, player, limit = board_of("h8h9h6i9"), make_player("net"), Limit(nodes=300, lines=3)
    first, second = (sum(each.visits for each in player.choose(board, limit).candidates) for _ in range(2))
    assert first <= 300 < second


def test_any_players_candidates_are_ordered_by_a_target():
    class Fixed(Player):
        def think(self, board, limit=None):
            values = {(0, 0): 0.9, (1, 0): None, (2, 0): 0.1, (3, 0): -0.4}
            yield Analysis(candidates=tuple(Candidate(move=move, value=value) for move, value in values.items()))

    analysis = Fixed().choose(board_of("h8i9k6"), Limit(target=0))
    assert [each.value for each in analysis.candidates] == [0.1, -0.4, 0.9, None]


@pytest.mark.parametrize("player", ["net", "random"])
def test_excluding_every_move_is_refused(player):
    with pytest.raises(GomokuError, match="every legal move is excluded"):
        make_player(player).choose(Board(5), Limit(nodes=5, exclude=Board(5).legal_moves()))


@pytest.mark.parametrize("asked", [{"lines": 0}, {"target": 2}, {"exclude": ["h8"]}])
def test_a_wrong_limit_is_refused(asked):
    with pytest.raises(GomokuError, match=next(iter(asked))):
        Limit(**asked)


def test_threads_share_the_lines_and_a_pruned_tree_keeps_them(model_file):
    player = f"net:model={model_file},threads=3,memory=2"
    with make_player(player) as analyser:
        analysis = analyser.choose(board_of("h8i9k6"), Limit(nodes=12_000, lines=4, analyse=True))
    assert (analysis.nodes, analysis.out_of_memory, len(analysis.candidates)) == (12_000, False, 4)
    assert all(each.visits > 300 and each.value is not None for each in analysis.candidates)


def test_a_long_round_repeats_its_plan_and_lets_the_lines_catch_up():
    rows = np.zeros(3, ROW)
    rows["visits"], rows["value"] = [800_000, 100_000, 50_000], [0.3, 0.2, -0.5]
    plan, simulations = LinePlanner(np.ones(3), 2).next_round(rows)
    assert (len(plan), simulations) == (LONGEST_PLAN, 8 * LONGEST_PLAN)
    assert np.bincount(plan) / len(plan) == pytest.approx([0, 0.8, 0.2], abs=0.01)


def test_a_win_from_an_earlier_search_does_not_hide_a_likelier_move():
    rows, planner = np.zeros(3, ROW), LinePlanner(np.array([0.01, 0.98, 0.001]), 1)
    rows["visits"], rows["value"] = [50, 0, 0], [1, np.nan, np.nan]
    rows["proven"], rows["plies"] = [True, False, False], [17, 0, 0]
    assert 1 in planner.next_round(rows)[0]
    rows["visits"][1], rows["value"][1] = 1, 0.9
    assert planner.next_round(rows)[1] == 0
