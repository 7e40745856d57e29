from functools import reduce
from random import Random

import pytest

from alphazero import Analysis, Candidate, Player, play_match
from alphazero.players.decisions import VARIETY, decide
from gomoku import GomokuError, read_games
from gomoku.position import Position
from gomoku.procedures import PROCEDURES, Procedure

RENJU = Position(size=9, rule="renju")


class Judge(Player):
    """Gives black the value that a function finds in the moves."""

    def __init__(self, value):
        self.value = value

    def think(self, board, limit=None):
        value = self.value(board.moves) * (1 if board.turn == "black" else -1)
        yield Analysis(candidates=(Candidate(move=board.legal_moves()[0], value=value),))


def decided(name, text, value):
    procedure = Procedure.parse(name, RENJU, text)
    return reduce(Procedure.after, decide(Judge(value), procedure, Random(1), variety=0), procedure)


@pytest.mark.parametrize(
    ("name", "text", "for_black", "for_white"),
    [
        ("swap2", "a1 a2 a3", "swap", "keep"),
        ("swap2", "a1 a2 a3 more a4 a5", "keep", "swap"),
        ("rif", "e5 e6 e7", "swap", "keep"),
        ("soosyrv8", "e5 e6 e7 keep a1 3", "keep", "swap"),
        ("taraguchi10", "e5 keep e6", "keep", "swap"),
        ("taraguchi10", "e5 keep e6 keep e7 keep c3", "more", "swap"),
    ],
)
def test_the_better_side_is_taken(name, text, for_black, for_white):
    answers = [decided(name, text, lambda _, v=value: v).decisions[len(text.split())] for value in (0.5, -0.5)]
    assert answers == [for_black, for_white]


@pytest.mark.parametrize("name", ["swap2", "rif", "soosyrv8"])
def test_the_opening_that_is_offered_is_even(name):
    def value(moves):
        return 0.0 if len(moves) > 2 and moves[2][0] == 5 else 0.9

    assert value(decided(name, "", value).position.moves) == 0


def test_black_offers_its_best_fifths_and_white_picks_the_worst():
    def by_row(moves):
        return moves[4][1] / 10 if len(moves) > 4 else 0

    offers = decided("soosyrv8", "e5 e6 f5 keep d5 3 keep", by_row).offers
    assert (len(offers), {y for _, y in offers}) == (3, {5})
    assert decided("soosyrv8", "e5 e6 f5 keep d5 3 keep a1 a9 a5", by_row).position.moves[4] == (0, 0)


def test_of_even_counts_the_largest_is_declared():
    assert decided("soosyrv8", "e5 e6 f5 keep d5", lambda _: 0.05).decisions[-1] == 8


@pytest.mark.parametrize(("count", "answer"), [(1, "swap"), (3, "keep")])
def test_of_level_sides_the_one_that_leaves_the_opponent_a_pick_is_taken(count, answer):
    assert decided("soosyrv8", f"e5 e6 e7 keep a1 {count}", lambda _: -0.02).decisions[6] == answer


def test_of_even_fourths_the_one_with_most_fifths_is_played():
    def value(moves):
        if len(moves) < 5:
            return 0.0
        return 0.05 if moves[3][0] % 2 else 0.0 if moves[4][1] == 5 else -0.9

    procedure = Procedure.parse("soosyrv8", RENJU, "e5 e6 f5 keep")
    assert {decide(Judge(value), procedure, Random(seed), variety=0)[1] for seed in range(4)} == {8}


def test_offers_rest_on_more_than_a_glance():
    class Fooled(Player):
        """At a glance it likes the fifth moves of the low rows."""

        def think(self, board, limit=None):
            value = board.moves[-1][1] / 10 * (1 if limit.nodes == 16 else -1)
            yield Analysis(candidates=(Candidate(move=board.legal_moves()[0], value=value),))

    procedure = Procedure.parse("soosyrv8", RENJU, "e5 e6 f5 keep d5 3 keep")
    assert {y for _, y in decide(Fooled(), procedure, Random(1), variety=0)} == {5}


@pytest.mark.parametrize(("name", "text"), [("swap2", ""), ("taraguchi10", "e5 keep e6 keep f5 keep d5 keep")])
def test_an_opening_that_only_seems_even_is_not_offered(name, text):
    class Fooled(Player):
        """Only a search longer than its own shows that a last stone in an odd column wins."""

        def think(self, board, limit=None):
            value = 0.9 if (limit.nodes or 0) > 100 and board.moves[-1][0] % 2 else 0.0
            yield Analysis(candidates=(Candidate(move=board.legal_moves()[0], value=value),), nodes=100)

    procedure = Procedure.parse(name, RENJU, text)
    assert {decide(Fooled(), procedure, Random(seed))[-1][0] % 2 for seed in range(6)} == {0}


def test_the_only_even_fifth_of_taraguchi_is_found():
    procedure = Procedure.parse("taraguchi10", RENJU, "e5 keep e6 keep f5 keep d5 keep")
    judge = Judge(lambda moves: 0.0 if (4, 5) in moves else -0.5)
    assert [decide(judge, procedure, Random(seed)) for seed in range(6)] == [[(4, 5)]] * 6


def test_the_fourth_move_of_rif_varies_among_the_best():
    def value(moves):
        return 0.0 if len(moves) > 3 and moves[3][1] == 5 else 0.5

    procedure = Procedure.parse("rif", RENJU, "e5 e6 f5 keep")
    fourths = {decide(Judge(value), procedure, Random(seed))[0] for seed in range(8)}
    assert len(fourths) > 1
    assert {y for _, y in fourths} == {5}


@pytest.mark.parametrize("text", ["e5 e6 f5 keep d5", "e5 e6 f5 keep d5 c4 d4"])
def test_the_seed_chooses_among_near_equal_fifths(text):
    def value(moves):
        return moves[4][0] / 100 if len(moves) > 4 else 0

    procedure = Procedure.parse("rif", RENJU, text)
    varied, first = (
        {tuple(decide(Judge(value), procedure, Random(seed), variety=variety)) for seed in range(10)}
        for variety in (VARIETY, 0)
    )
    assert len(varied) > len(first) == 1


def test_fifths_come_from_one_search_of_several_lines_without_twins():
    class SeveralLines(Player):
        def think(self, board, limit=None):
            moves = [move for move in board.legal_moves() if move not in limit.exclude][: limit.lines]
            yield Analysis(candidates=tuple(Candidate(move=move, value=0.1) for move in moves), lines=limit.lines)

    procedure = Procedure.parse("soosyrv8", RENJU, "e5 e6 d6 keep d5 8 keep")  # Its axes are not the board's.
    offers = decide(SeveralLines(), procedure, Random(1))
    assert reduce(Procedure.after, offers, procedure).step.kind == "pick"


@pytest.mark.parametrize("name", PROCEDURES)
def test_a_match_follows_its_players_through_swaps_and_reads_back(name, tmp_path):
    players = ["random:name=a", "alphabeta:depth=1,name=b"]
    arguments = {"games": 8, "size": 9, "rule": "renju", "opening_rule": name, "out": tmp_path, "concurrency": 1}
    result = play_match(players, **arguments)
    assert [game.fixture for game in result.games] == [(n, *order) for n in range(4) for order in ("ab", "ba")]
    assert {game.procedure.swapped for game in result.games} == {False, True}
    assert [(player.wins, player.forfeits) for player in result.players] == [(0, 0), (8, 0)]
    assert play_match(players, **arguments) == result
    for game, record in zip(result.games, read_games(tmp_path / "games.sgf"), strict=True):
        saved_name, decisions = record.tree.properties["ON"][0].split(" ", 1)
        assert (record, Procedure.parse(saved_name, RENJU, decisions)) == (game.record, game.procedure)
        assert (game.procedure.finished, tuple(record.moves[: game.opening_plies])) == (
            True,
            game.procedure.position.moves,
        )


@pytest.mark.parametrize("name", PROCEDURES)
@pytest.mark.slow
def test_the_network_plays_each(name, model_file):
    players = [f"net:model={model_file},sims=4", f"policy:model={model_file}"]
    result = play_match(players, games=2, size=9, rule="renju", opening_rule=name, max_moves=8)
    assert [(game.procedure.finished, len(game.record.moves)) for game in result.games] == [(True, 8)] * 2


@pytest.mark.parametrize(
    ("answers", "decisions", "black"),
    [
        ("SWAP", "swap", "mock #2"),
        ("4,4", "keep", "mock"),
        ("4,4 5,5|SWAP", "more e3 f2 keep", "mock"),
        ("4,4 5,5|6,6", "more e3 f2 swap", "mock #2"),
    ],
)
def test_swap2_between_engines(engines, answers, decisions, black):
    player = engines.player(f"swap2 0,6 1,6 2,6|{answers}")
    result = play_match([player] * 2, games=2, size=7, opening_rule="swap2", concurrency=1)
    game = result.games[0]
    assert (str(game.procedure), game.record.black, game.forfeit) == (f"a1 b1 c1 {decisions}", black, False)
    assert game.record.board().outcome == game.record.result
    assert any("SWAP2BOARD 0,6 1,6 2,6 DONE" in " ".join(log) for log in engines.logs())


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ("SWAP|1,1 2,2 3,3|1,1 2,2", "answered SWAP2BOARD of"),
        ("1,1 1,1 2,2|7,7|7,7", "illegal move"),
        ("UNKNOWN|UNKNOWN|UNKNOWN", "gave no move but 'UNKNOWN'"),
    ],
)
def test_nonsense_in_an_opening_forfeits_that_game(engines, tmp_path, monkeypatch, answers, reason):
    monkeypatch.setattr("alphazero.players.engine.client._SECONDS_AFTER_ERROR", 0.05)
    arguments = {"games": 2, "size": 7, "opening_rule": "swap2", "out": tmp_path / "m"}
    result = play_match([engines.player(f"swap2 {answers}"), "random"], **arguments)
    assert (result.finished, result.players[0].forfeits) == (True, 2)
    assert all(game.record.reason.startswith(reason) for game in result.games)
    assert play_match([engines.player(f"swap2 {answers}"), "random"], **arguments) == result


def test_an_engine_cannot_be_asked_for_renjus_procedures(engines):
    with pytest.raises(GomokuError, match="none for Soosyrv-8"):
        play_match([engines.player("plain"), "random"], rule="renju", opening_rule="soosyrv8")


@pytest.mark.parametrize("name", PROCEDURES)
def test_each_turn_of_decisions_fits_its_time(name, monkeypatch):
    now = [0.0]

    class Slow(Judge):
        def think(self, board, limit=None):
            now[0] += limit.time
            yield from super().think(board)

    monkeypatch.setattr("alphazero.players.decisions.monotonic", lambda: now[0])
    procedure = Procedure.begin(name, RENJU)
    while not procedure.finished:
        start = now[0]
        procedure = reduce(Procedure.after, decide(Slow(lambda _: 0.01), procedure, Random(1), 1.0), procedure)
        assert 0 < now[0] - start < 1


def test_an_engine_that_wants_each_stones_side_is_asked_again(engines):
    player = engines.player("sides 0,6 1,6 2,6|SWAP|SWAP")
    result = play_match([player] * 2, games=2, size=7, opening_rule="swap2", concurrency=1)
    assert [each.forfeits for each in result.players] == [0, 0]
    assert any("SWAP2BOARD 0,6,2 1,6,1 2,6,2 DONE" in " ".join(log) for log in engines.logs())
