import csv
import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from alphazero import play_match
from alphazero.arena.roster import read_roster
from alphazero.arena.tables import format_text
from alphazero.nn.model import load_model
from alphazero.players.net import NetPlayer
from gomoku import GomokuError, read_games

TWO = ["random:name=a", "random:name=b"]


def records(result):
    return [game.record for game in result.games]


def test_a_network_against_itself_on_twenty_openings_with_both_colours(model_file):
    result = play_match([f"net:model={model_file},sims=8"] * 2, games=40, size=6, connect=4)
    first, second = result.players
    starts = Counter((tuple(game.record.moves[: game.opening_plies]), game.record.black) for game in result.games)
    assert len({opening for opening, _ in starts}) == result.openings == 20
    assert len(starts) == 40
    assert first.name != second.name
    assert first.elo_low < 0 < first.elo_high
    assert (second.elo, second.elo_low, second.elo_high) == (0, 0, 0)


@pytest.mark.parametrize(("gauntlet", "games"), [(False, [12, 12, 12, 12]), (True, [12, 4, 4, 4])])
def test_round_robin_and_gauntlet(book, gauntlet, games):
    result = play_match([*TWO, "random", "random"], games=4, size=7, openings=book, gauntlet=gauntlet)
    assert [player.name for player in result.players] == ["a", "b", "random", "random #2"]
    assert [player.wins + player.draws + player.losses for player in result.players] == games
    assert sum(player.score * player.games for player in result.players) == pytest.approx(len(result.games))
    assert all(game.record.board().outcome == game.record.result for game in result.games)


def test_a_seed_gives_the_same_games_at_any_concurrency(book):
    one, three, other = (
        records(play_match(TWO, games=12, size=7, openings=book, seed=seed, concurrency=concurrency))
        for seed, concurrency in [(1, 1), (1, 3), (2, 1)]
    )
    assert one == three != other


def test_repeats_of_a_game_add_no_certainty(engines, book):
    players = [engines.player("plain")] * 2
    once, often = (play_match(players, games=games, size=7, openings=book[:2]) for games in (4, 12))
    assert (once.repeated_games, often.repeated_games) == (0, 8)
    assert often.players[0].elo_high == once.players[0].elo_high
    assert "leave out 8 repeated games" in format_text(often)


@pytest.mark.parametrize(("order", "verdict"), [(1, "H1"), (-1, "H0")])
def test_sprt_stops_early_and_stays_stopped(engines, book, tmp_path, order, verdict):
    players = [engines.player("plain"), "random"][::order]
    arguments = {"games": 400, "size": 9, "openings": book, "sprt": (0, 150), "out": tmp_path / "m"}
    result = play_match(players, **arguments)
    assert (result.finished, result.sprt.accepted) == (True, verdict)
    assert len(result.games) == 2 * result.sprt.pairs < 100
    assert play_match(players, **arguments).as_dict() == result.as_dict()


def test_a_run_folder_stands_for_its_checkpoints(model_file, tmp_path, book):
    models = tmp_path / "run,1" / "models"
    models.mkdir(parents=True)
    for number in range(5):
        shutil.copy(model_file, models / f"step-{number}.safetensors")

    def prune(*_):  # As a trainer may, in mid-match.
        shutil.rmtree(models, ignore_errors=True)

    result = play_match([f"{models.parent},sims=2"], games=2, size=7, openings=book, checkpoints=3, progress=prune)
    assert [player.name for player in result.players] == ["run,1/step-4", "run,1/step-2", "run,1/step-0"]
    assert len(result.games) == 6


def test_networks_play_in_batches_and_the_same_moves_as_alone(model_file, book, monkeypatch):
    sizes, choose_many = [], NetPlayer.choose_many

    def spy(player, boards):
        sizes.append(sum(board is not None for board in boards))
        return choose_many(player, boards)

    monkeypatch.setattr(NetPlayer, "choose_many", spy)
    arguments = {"players": [f"{model_file},sims=8", "random"], "games": 8, "size": 7, "openings": book}
    alone = play_match(**arguments, batch=1, concurrency=2)
    assert max(sizes) == 1
    assert records(play_match(**arguments, concurrency=1)) == records(alone)
    assert max(sizes) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"players": ["random"]}, "from 2 to 100 players"),
        ({"players": ["random", "human"]}, "only in"),
        ({"players": ["random", "net:model=typo"]}, "typo"),
        ({"players": ["random", "runs/typo"]}, "no such run folder"),
        ({"games": 5}, "even"),
        ({"games": 10**12}, "at most"),
        ({"concurrency": 0}, "concurrency"),
        ({"sprt": (5, 0)}, "lower first"),
        ({"players": [*TWO, "random"], "sprt": (0, 5)}, "two players"),
        ({"openings": []}, "no openings"),
        ({"openings": [["a1", "a1"]]}, "occupied"),
        ({"size": 3, "openings": [["a1", "b1", "a2", "b2", "a3"]]}, "finished game"),
    ],
)
def test_refusals_leave_nothing_behind(arguments, message, tmp_path):
    with pytest.raises(GomokuError, match=message):
        play_match(**{"players": TWO, "out": tmp_path / "m", **arguments})
    assert not (tmp_path / "m").exists()


class TestFolder:
    @pytest.fixture
    def play(self, book, tmp_path):
        def play(players=TWO, **changes):
            return play_match(players, **{"games": 8, "size": 7, "openings": book, "out": tmp_path, **changes})

        return play

    def test_a_stopped_match_resumes_to_the_same_games(self, play, tmp_path):
        saved = []

        def count_saved(played, total, game):
            if game:
                saved.append(len((tmp_path / "games.jsonl").read_text().splitlines()))

        assert not play(progress=count_saved, stop=lambda: len(saved) == 3).finished
        result = play(progress=count_saved)
        assert saved == [1, 2, 3, 4, 5, 6, 7, 8]
        assert records(result) == records(play(out=None)) == read_games(tmp_path / "games.sgf")
        assert json.loads((tmp_path / "results.json").read_text()) == result.as_dict()

    def test_the_number_of_games_may_change(self, play):
        first = play(games=2, openings=None)
        longer = play(games=4, openings=None)
        assert longer.games[:2] == first.games == play(games=2, openings=None).games
        assert longer.openings == 2

    @pytest.mark.parametrize("cut", [1, 30])
    def test_a_line_cut_short(self, play, tmp_path, cut):
        before = records(play())
        journal = tmp_path / "games.jsonl"
        journal.write_bytes(journal.read_bytes()[:-cut])
        assert records(play(games=10))[:8] == before
        assert len([json.loads(line) for line in journal.read_text().splitlines()]) == 10

    @pytest.mark.parametrize(
        ("changes", "message"),
        [
            ({"size": 8}, "size is 7, not 8"),
            ({"seed": 1}, "seed is 0"),
            ({"openings": [["a1"]]}, "opening set"),
            ({"players": ["random"] * 2}, "players are a, b"),
            ({"max_moves": 9}, "max moves is unset, not 9"),
            ({"clock": "1000", "margin": None}, "margin is unset"),
            ({"players": [TWO[0], TWO[1] + ",blunder=0.5"]}, "blunder of b is unset"),
        ],
    )
    def test_another_match_is_refused(self, play, tmp_path, changes, message):
        play()
        before = {path: path.read_bytes() for path in tmp_path.glob("*.json*")}
        with pytest.raises(GomokuError, match=message):
            play(**changes)
        assert {path: path.read_bytes() for path in before} == before

    @pytest.mark.parametrize(
        ("name", "text", "message"),
        [
            ("match.json", '{"version": 4}', "newer"),
            ("match.json", "[]", "damaged"),
            ("games.jsonl", '{"round": 1}\n', "line 1: damaged"),
        ],
    )
    def test_unreadable_files(self, play, tmp_path, name, text, message):
        play()
        (tmp_path / name).write_text(text)
        with pytest.raises(GomokuError, match=message):
            play()

    def test_a_changed_model_is_refused(self, play, tmp_path, model_file):
        model, path = load_model(model_file), tmp_path / "model.safetensors"
        model.save(path)
        play([f"policy:model={tmp_path}", "random"], games=2)
        replace(model, weights={name: -array for name, array in model.weights.items()}).save(path)
        with pytest.raises(GomokuError, match="the model of policy"):
            play([f"policy:model={tmp_path}", "random"], games=2)

    def test_a_stranger_s_files_are_kept(self, play, tmp_path):
        (tmp_path / "games.sgf").write_text("mine")
        with pytest.raises(GomokuError, match="choose another folder"):
            play()

    def test_one_match_at_a_time(self, play):
        with pytest.raises(GomokuError, match="another match is being played"):
            play(progress=lambda *_: play())

    def test_the_cross_table_and_awkward_names(self, play, tmp_path):
        names = ['=1+1, "x"', "[/b]\\", "五子棋"]
        result = play([f"random:name={name}" for name in names])
        with (tmp_path / "results.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert [row["name"] for row in rows] == ["'" + names[0], *names[1:]]
        for row, player in zip(rows, result.players, strict=True):
            assert sum(float(row[f"vs {name}"] or 0) for name in names) == player.wins + player.draws / 2
        assert {game.black for game in read_games(tmp_path / "games.sgf")} == set(names)
        text, pairing = (tmp_path / "results.txt").read_text("utf-8"), result.pairings[0]
        assert all(text.count(name) == 2 for name in names)
        assert f"{pairing.losses}-{pairing.draws}-{pairing.wins}" in text


def test_a_book_is_shuffled_by_the_seed(play, book):
    def openings(**changes):
        result, _ = play(["random", "random"], **{"games": 6, "out": None, **changes})
        return [game.record.moves[:3] for game in result.games[::2]]

    assert openings(seed=1) == openings(seed=2) == book[:3]
    assert openings(seed=1, shuffle=True) == openings(seed=1, shuffle=True, games=8)[:3]
    assert book[:3] != openings(seed=1, shuffle=True) != openings(seed=2, shuffle=True)
    play(["random", "random"], shuffle=True)
    with pytest.raises(GomokuError, match="its shuffle is True, not False"):
        play(["random", "random"])


def test_all_pairings_advance_together(book):
    played = []
    result = play_match(
        ["random"] * 3,
        games=200,
        size=7,
        openings=book,
        concurrency=1,
        progress=lambda _, __, game: played.append(game),
        stop=lambda: len(played) > 20,
    )
    assert [each.wins + each.draws + each.losses for each in result.pairings] == [8, 6, 6]


def test_two_runs_of_one_name_are_told_apart(tmp_path, model_file):
    runs = [tmp_path / "sweep" / variant / "seed0" for variant in ("base", "idea")]
    for run in runs:
        (run / "models").mkdir(parents=True)
        shutil.copy(model_file, run / "models" / "step-1.safetensors")
    assert list(read_roster(runs, 6, "freestyle")) == ["base/seed0/step-1", "idea/seed0/step-1"]


def test_a_net_with_threads_keeps_its_tree_whatever_the_batch(tmp_path, model_file):
    def games(batch):
        players = [f"net:model={model_file},sims=24,threads=2", f"net:model={model_file},sims=8"]
        play_match(players, games=4, size=9, max_moves=16, batch=batch, concurrency=1, out=tmp_path / str(batch))
        return sorted(game.moves for game in read_games(tmp_path / str(batch) / "games.sgf"))

    assert games(4) == games(1)
