import itertools
from itertools import count

from alphazero import Analysis, Candidate, Pair, Player, make_player, play_pairs
from gomoku import Board


class FirstPoint(Player):
    batches = True

    def __init__(self, name):
        self.name, self.calls = name, []

    def think(self, board, limit=None):
        yield Analysis(candidates=(Candidate(move=board.legal_moves()[0]),))

    def choose_many(self, boards):
        self.calls.append([board and tuple(board.moves) for board in boards])
        return super().choose_many(boards)


class Cheat(Player):
    def think(self, board, limit=None):
        yield Analysis(candidates=(Candidate(move=board.moves[0]),))


def test_equal_players_split_every_pair(book):
    assert play_pairs(FirstPoint("a"), FirstPoint("b"), Board(7), book) == [Pair("a", "b", 1)] * 20


def test_games_share_batches_and_keep_their_slots(book):
    player = FirstPoint("a")
    play_pairs(player, FirstPoint("b"), Board(7), book[:4], batch=8)
    assert None not in player.calls[1]
    for slot in zip(*player.calls, strict=True):
        positions = list(filter(None, slot))
        assert all(positions[-1][: len(moves)] == moves for moves in positions)


def test_an_illegal_move_loses(book):
    assert [pair.points for pair in play_pairs(Cheat(), make_player("random"), Board(7), book[:2])] == [0, 0]


def test_a_full_board_is_half_a_point_each():
    opening = [(0, 0), (1, 0), (2, 0), (1, 1), (0, 1), (2, 1), (1, 2), (0, 2)]
    assert play_pairs(FirstPoint("a"), FirstPoint("b"), Board(3), [opening] * 2) == [Pair("a", "b", 1)] * 2


def test_stopping_returns_the_complete_pairs(book):
    calls = count()
    pairs = play_pairs(FirstPoint("a"), FirstPoint("b"), Board(7), book, batch=1, stop=lambda: next(calls) > 400)
    assert 0 < len(pairs) < 20
    assert {pair.points for pair in pairs} == {1}


def test_a_net_with_one_tree_plays_its_games_one_after_another(monkeypatch):
    timed, boards = make_player("net:sims=2,time=10"), []
    think = timed.think
    monkeypatch.setattr(timed, "think", lambda board, *rest: boards.append(tuple(board.moves)) or think(board, *rest))
    play_pairs(timed, make_player("net:sims=2"), Board(8), [[(3, 3)], [(4, 2)]])
    new_games = [later for earlier, later in itertools.pairwise(boards) if later[: len(earlier)] != earlier]
    assert len(new_games) == 3
