import pytest

from alphazero import Analysis, Candidate, Limit, Player, make_player
from alphazero.players.chance import BlunderingPlayer
from gomoku import Board, GomokuError


class Centre(Player):
    def think(self, board, limit=None):
        yield Analysis(candidates=(Candidate(move=(7, 7), value=0.5),))


def moves(player, board, count=20):
    return [player.choose(board).best.move for _ in range(count)]


def test_random_plays_every_legal_point_and_no_other():
    board = Board.from_stones(black=["c4", "e4", "d3", "d5"], size=7, rule="renju", turn="black")
    assert board.forbidden()
    assert set(moves(make_player("random"), board, 600)) == set(board.legal_moves())


def test_a_seed_repeats():
    board = Board()
    assert moves(make_player("random", 5), board) == moves(make_player("random:seed=5", 9), board)
    assert moves(make_player("random", 5), board) != moves(make_player("random", 6), board)


def test_a_finished_game_has_no_move():
    with pytest.raises(GomokuError, match="over"):
        make_player("random").choose(Board.from_stones(black=["a1", "a2", "a3"], size=3))


@pytest.mark.parametrize("chance", [0, 0.3, 1])
def test_blunders_come_at_their_rate(chance):
    player, board = BlunderingPlayer(Centre(), chance), Board()
    alone = [player.choose(board) for _ in range(1000)]
    together = player.choose_many([board, None] * 1000)
    assert together[1::2] == [None] * 1000
    for analyses in (alone, together[::2]):
        assert sum(analysis.best.value is None for analysis in analyses) / 1000 == pytest.approx(chance, abs=0.05)


def test_an_analysis_never_blunders():
    assert BlunderingPlayer(Centre(), 1).choose(Board(), Limit(analyse=True)).best.value == 0.5
