"""Files that other programs wrote, against tables that were made without our code."""

import csv
import re
import warnings

import pytest

from gomoku import format_point
from gomoku.records import RecordWarning, format_games, parse_games, read_games, read_openings
from gomoku.records.writing import encode_games


def rows(path):
    with path.open(encoding="utf-8") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    assert table
    return table


def ends(moves):
    return [f"{x},{y}" for x, y in (moves[0], moves[-1])] if moves else ["-", "-"]


@pytest.mark.slow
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


@pytest.mark.slow
def test_studies(reference_data):
    for row in rows(reference_data / "study/SOURCES.tsv"):
        with warnings.catch_warnings(action="ignore", category=RecordWarning):
            [game] = read_games(reference_data / "study" / row["file"])
            formats = ["sgf", "lib"] if row["file"].endswith(".lib") else ["sgf"]
            copies = [parse_games(encode_games([game], format))[0] for format in formats]
            copies.append(parse_games(encode_games(parse_games(format_games([game], "sgf")), formats[-1]))[0])
        nodes, expected = list(game.tree.walk()), row["expected"]
        assert re.search(rf"\b{sum(node.colour is not None for node in nodes)} move", expected), row["file"]
        if stated := re.search(r"(\d+) comments; (\d+) labels", expected):
            counts = [sum(len(node.properties.get(name, ())) for node in nodes) for name in ("C", "LB")]
            assert counts == [int(stated[1]), int(stated[2])], row["file"]
        if stated := re.search(r"(?:first line|way): (.*)", expected):
            line = [format_point(node.move, 15) if node.move else "pass" for node in game.tree.main_line()]
            assert line[1:] == stated[1].split(), row["file"]
        for copy in copies:
            assert (copy.tree.children, copy.tree.comment) == (game.tree.children, game.tree.comment), row["file"]


def test_openings(reference_data):
    for row in rows(reference_data / "records/expected_openings.tsv"):
        # The table counts rows from the top, as c-gomoku-cli does.
        openings = read_openings(reference_data / "records" / row["file"], int(row["size"]), "freestyle", top_down=True)
        stones = [move for opening in openings for move in opening]
        found = [str(len(openings)), str(len(stones)), *ends(stones)]
        assert found == [row[key] for key in ("openings", "stones", "first", "last")], row["file"]
