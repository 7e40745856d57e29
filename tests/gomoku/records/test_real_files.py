"""Files that other programs wrote, against tables that were made without our code."""

import csv
import warnings

from gomoku.records import RecordWarning, read_games, read_openings


def rows(path):
    with path.open(encoding="utf-8") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    assert table
    return table


def ends(moves):
    return [f"{x},{y}" for x, y in (moves[0], moves[-1])] if moves else ["-", "-"]


def test_games(reference_data):
    for row in rows(reference_data / "records/expected.tsv"):
        with warnings.catch_warnings(record=True, action="always", category=RecordWarning) as caught:
            games = read_games(reference_data / "records" / row["file"], rule=row["rule"])
        game = games[0]
        winner = game.result if game.result in ("black", "white") else "none"
        found = [str(game.size), str(len(game.moves)), *ends(game.moves), winner, game.rule]
        assert found == [row[key] for key in ("size", "moves", "first", "last", "winner", "rule")], row["file"]
        assert len(games) == 1 + ("two games" in row["note"]), row["file"]
        assert len(caught) == ("not counted" in row["note"]), row["file"]


def test_openings(reference_data):
    for row in rows(reference_data / "records/expected_openings.tsv"):
        # The table counts rows from the top, as c-gomoku-cli does.
        openings = read_openings(reference_data / "records" / row["file"], int(row["size"]), "freestyle", top_down=True)
        stones = [move for opening in openings for move in opening]
        found = [str(len(openings)), str(len(stones)), *ends(stones)]
        assert found == [row[key] for key in ("openings", "stones", "first", "last")], row["file"]
