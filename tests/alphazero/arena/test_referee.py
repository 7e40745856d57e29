"""Clocks and adjudication, on a time that passes only when a player says so."""

import json

import pytest

from alphazero import Analysis, Candidate, Player, play_match
from alphazero.arena.tables import format_text
from gomoku import GomokuError, read_games


class Scripted(Player):
    """Plays the first legal point. Each report takes `seconds`, and `values` has its value as black and as white."""

    now = 0.0

    def __init__(self, name, seconds=0.0, values=(None, None), reports=1, visits=(0,)):
        self.name, self.seconds, self.values, self.reports, self.visits = name, seconds, values, reports, visits
        self.limits, self.closed = [], False

    def think(self, board, limit=None):
        self.limits.append(limit)
        value = self.values[board.turn == "white"]
        moves = zip(board.legal_moves(), self.visits, strict=False)
        candidates = tuple(Candidate(move=move, value=value, visits=visits) for move, visits in moves)
        for _ in range(self.reports):
            Scripted.now += self.seconds
            yield Analysis(candidates=candidates, nodes=7)

    def close(self):
        self.closed = True


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr("alphazero.arena.referee.perf_counter", lambda: Scripted.now)
    return lambda *players, **terms: play_match(players, **{"games": 2, "size": 9, "openings": [["e5"]], **terms})


def test_objects_play_beside_strings_and_stay_open(play):
    mine = Scripted("mine")
    result = play(mine, "random", mine)
    assert [(player.name, player.games) for player in result.players] == [("mine", 4), ("random", 4), ("mine #2", 4)]
    assert (mine.closed, set(mine.limits)) == (False, {None})


@pytest.mark.parametrize(
    ("terms", "moves"),
    [({"clock": "3"}, 3), ({"clock": "3+0.5"}, 5), ({"clock": "2.95"}, 3), ({"clock": "2.95", "margin": 0}, 2)],
)
def test_an_overrun_past_the_margin_loses(play, tmp_path, terms, moves):
    result = play(Scripted("slow", 1), Scripted("quick"), out=tmp_path, **terms)
    slow, quick = result.players
    assert [game.turns[game.colour_of("slow")].taken for game in result.games] == [moves + 1] * 2
    assert slow.seconds_per_move == 1  # The turn that came too late counts as one too.
    assert (slow.losses, slow.forfeits, slow.overruns, slow.seconds, slow.longest_move) == (2, 2, 2, 2 * moves + 2, 1)
    assert (quick.overruns, quick.seconds) == (0, 0)
    assert "slow forfeited 2 games: time" in format_text(result)
    assert "RE[W+T]" in (tmp_path / "games.sgf").read_text()


def test_odds_of_time(play):
    rich, poor = Scripted("a=b", 1), Scripted("poor", 1)
    result = play(rich, poor, clock=["5", "a=b=500+1"])
    assert [player.overruns for player in result.players] == [0, 2]
    assert rich.limits[0].time > 50 * poor.limits[0].time


def test_a_move_past_its_own_limit_loses_only_under_a_margin(play, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("alphazero.arena.referee.perf_counter", lambda: next(ticks))
    # In one thread, or each game would also be charged the other's readings of the clock.
    results = [play("random:time=0.5", "random", margin=each, concurrency=1) for each in (None, 0.6, 0.4)]
    assert [result.players[0].overruns for result in results] == [0, 0, 2]


def test_a_search_on_a_clock_takes_longer_in_doubt_and_never_overruns(play):
    sure, unsure = (Scripted(str(visits), 0.01, reports=10**4, visits=visits) for visits in [(99, 1), (50, 50)])
    result = play(sure, unsure, clock="10+0.1", margin=0)
    assert [player.forfeits for player in result.players] == [0, 0]
    first_moves = [note.seconds for note in result.games[0].notes[:2]][::-1]  # White moves first after the opening.
    assert first_moves == pytest.approx([0.32, 0.91], abs=0.02)


@pytest.mark.parametrize(
    ("first", "second", "terms", "ending"),
    [
        ((0.96, -0.96), (0.95, -0.99), {"resign": (0.95, 3)}, ("black", "adjudication", 7)),
        ((-1, 1), (-1, 1), {"resign": (0.95, 1)}, ("white", "adjudication", 3)),
        ((1, 1), (1, 1), {"resign": (0.95, 1), "max_moves": 9}, ("draw", "move limit", 9)),
        ((1, -1), (None, None), {"resign": (0.95, 1), "max_moves": 9}, ("draw", "move limit", 9)),
        ((0, 0), (0.05, -0.05), {"draw": (0.05, 2, 8)}, ("draw", "adjudication", 8)),
        ((0, 0), (0.1, 0.1), {"draw": (0.05, 2, 0), "max_moves": 9}, ("draw", "move limit", 9)),
    ],
)
def test_adjudication_needs_both_sides(play, tmp_path, first, second, terms, ending):
    players = Scripted("a", values=first), Scripted("b", values=second)
    result = play(*players, out=tmp_path, **terms)
    assert [(each.record.result, each.record.reason, len(each.record.moves)) for each in result.games] == [ending] * 2
    assert (result.as_dict()["adjudicated"], result.as_dict()["forfeits"]) == (2, [])
    assert play(*players, out=tmp_path, **terms) == result


def test_a_five_on_the_last_allowed_move_wins(play):
    result = play(
        Scripted("a"), Scripted("b"), openings=[["b9", "a1", "c9", "a2", "d9", "a3", "e9", "c1"]], max_moves=9
    )
    assert [(game.record.result, game.record.reason) for game in result.games] == [("black", "")] * 2


def test_each_move_keeps_its_notes(play, tmp_path):
    opening = ["b9", "a1", "c9", "a2", "d9", "a3", "e9"]
    play(Scripted("a", 0.25, (1, -0.5)), "alphabeta:depth=2,name=b", openings=[[*opening, "c1"], opening], out=tmp_path)
    ours, theirs = (json.loads(line)["notes"] for line in (tmp_path / "games.jsonl").read_text().splitlines())
    assert ours == [{"seconds": 0.25, "nodes": 7, "value": 1, "proof": 0}]
    assert [(note["value"], note["proof"]) for note in theirs] == [(1, 1)]
    ours, theirs = (game.node(9).comment for game in read_games(tmp_path / "games.sgf"))
    assert (ours, theirs.endswith("win in 1")) == ("0.250 s, 7 nodes, value +1.000", True)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"clock": "soon"}, "such as 60"),
        ({"clock": ["1", "2"]}, "two clocks"),
        ({"clock": "c=1"}, "unknown player for a clock 'c'"),
        ({"margin": -1}, "margin"),
        ({"max_moves": 0}, "at least 1"),
        ({"resign": (0, 1)}, "resign takes"),
        ({"draw": (0.1, 0, 0)}, "draw takes"),
        ({"concurrency": 2}, "one thread"),
        ({"opening_rule": "swap2"}, "the rule or the openings"),
        ({"opening_rule": "rif", "openings": None}, "of renju"),
    ],
)
def test_bad_terms_leave_nothing_behind(play, tmp_path, terms, message):
    with pytest.raises(GomokuError, match=message):
        play(Scripted("a"), Scripted("b"), out=tmp_path / "m", **terms)
    assert not (tmp_path / "m").exists()
