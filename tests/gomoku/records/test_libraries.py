"""Libraries that stay packed: RenLib's, and the databases of Rapfi and Yixin."""

import random
import struct
import warnings
from contextlib import suppress
from pathlib import Path

import lz4.frame
import pytest

from gomoku import GomokuError
from gomoku.records import RecordWarning, format_games, parse_games, read_games
from gomoku.records.renlib_layout import HEADER
from gomoku.records.writing import encode_games
from gomoku.symmetry import turn_point
from tests.damage import damaged
from tests.libraries import full_library

FILES = Path(__file__).parents[2] / "fixtures/records"


def random_records(rng):
    """Return records with flags in any combination, as careless programs write them."""
    data = HEADER
    for _ in range(rng.randrange(1, 40)):
        flags = sum(bit for bit in (0x80, 0x40, 0x10, 0x08, 0x01) if rng.random() < 0.35) | 2 * (rng.random() < 0.1)
        data += bytes([rng.randrange(15) * 16 + rng.randrange(1, 16), flags]) + b"\0\1" * (flags & 1)
        data += "好棋\0\0".encode("gbk") * bool(flags & 8) + b"x\0" * (flags & 1)
    return data


def lines_and_comments(tree, line=()):
    found = {(line, comment) for comment in [*tree.comment.split(), ""]}
    return found.union(*(lines_and_comments(child, (*line, child.move)) for child in tree.children))


def test_a_library_of_over_a_million_moves_is_edited_without_being_unpacked():
    [game] = parse_games(data := full_library(11, 6))
    assert game.tree.count_moves() == 1 + sum(11**depth for depth in range(1, 7)) > 1_000_000
    assert game.tree.path_to("HO") is None
    assert encode_games([game], "lib") == data
    game.node(1).children[5].comment = "new"
    del game.node(1).children[7]
    [copy] = parse_games(encode_games([game], "lib"))
    assert (copy.node(1).children[5].comment, len(copy.node(1).children)) == ("new", 10)
    assert copy.tree.count_moves() == game.tree.count_moves()
    assert all(node.packed for node in game.tree.copy().children[0].children[6:])


@pytest.mark.filterwarnings("ignore::gomoku.records.RecordWarning")
@pytest.mark.parametrize("added", ["", "좋다"])
def test_a_packed_tree_is_written_with_the_same_moves_and_comments(added):
    rng = random.Random(0)
    for _ in range(100):
        [game], [unpacked] = (parse_games(data, encoding="gbk") for data in [random_records(rng)] * 2)
        for each in (game, unpacked):
            each.tree.comment += f" {added}"
        expected = lines_and_comments(unpacked.tree)
        [copy] = parse_games(encode_games([game], "lib"), encoding="utf-8" if added else "gbk")
        assert lines_and_comments(copy.tree) == expected
        assert format_games([game], "sgf") == format_games([unpacked], "sgf")


def test_the_place_where_a_library_opens_is_found():
    [game] = parse_games(HEADER + b"\x78\0\x01\xc0\x02\0\x03\xc0\x04\x44")
    assert [node.move for node in game.tree.path_to("HO")] == [None, (7, 7), (1, 0), (3, 0)]


def database(*records, rule=2):
    """Each record is black's stones, white's, and a value."""
    data = struct.pack("<I", len(records))
    for black, white, value in records:
        key = struct.pack(
            f"{3 + 2 * len(black + white)}b", rule, 15, 15, *(n for point in black + white for n in point)
        )
        data += struct.pack("<H", len(key)) + key + struct.pack("<H", len(value)) + value
    return data


def note(text, label=-1, value=0, depth=0):
    return struct.pack("<bhh", label, value, depth) + text.encode()


@pytest.mark.parametrize("wrap", [bytes, lz4.frame.compress])
def test_a_small_database(wrap):
    [game] = parse_games(wrap((FILES / "rapfi_small.db").read_bytes()))
    assert (game.rule, game.moves) == ("renju", [(7, 7), (6, 7)])
    assert [node.comment for node in game.tree.walk()] == ["", "centre", "direct"]


def test_every_position_of_a_database_is_in_its_tree():
    rng, records, expected = random.Random(0), [], {}

    def canonical(stones):
        return min(sorted((turn_point(point, 15, turn), side) for point, side in stones) for turn in range(8))

    for game in range(30):
        moves = rng.sample([(x, y) for x in range(6, 9) for y in range(6, 9)], 7)
        for count in rng.sample(range(8), 4):  # The positions in between are missing.
            turn = rng.randrange(8)
            turned = [turn_point(move, 15, turn) for move in moves[:count]]
            key = canonical([(point, ply % 2) for ply, point in enumerate(turned)])
            if key not in expected.values():
                expected[f"{game}-{count}"] = key
                records.append((sorted(turned[::2]), sorted(turned[1::2]), note(f"{game}-{count}")))
    found, waiting = {}, [(parse_games(lz4.frame.compress(database(*records)))[0].tree, [])]
    while waiting:
        node, stones = waiting.pop()
        found[node.comment] = canonical(stones)
        waiting += [(child, [*stones, (child.move, child.colour == "white")]) for child in node.children]
    del found[""]
    assert found == expected


def test_a_database_gives_verdicts_and_labels_that_are_turned_with_the_board(tmp_path):
    (path := tmp_path / "book.db").write_bytes(
        database(
            ([(7, 7)], [(8, 6)], note("", value=-120, depth=3)),
            ([(7, 7), (8, 8)], [(8, 6)], note("", ord("w"), -29_992)),
            # The same three stones upside down, with a fourth beside a label.
            ([(7, 7), (8, 6)], [(8, 8), (0, 14)], note("@BTXT@1EA\bsee A")),
            ([(7, 7), (0, 0)], [(-1, -1)], note("after a pass")),
        )
    )
    [game] = read_games(path)
    nodes = {node.comment or node.properties.get("N", [""])[0]: node for node in game.tree.walk()}
    assert nodes["+120"].labels == {(8, 8): "W9"}
    assert (nodes["see A"].move, nodes["see A"].labels) == ((0, 0), {(1, 0): "A"})
    assert nodes["after a pass"].colour == "black"


def test_a_damaged_database_gives_a_tree_or_our_error(tmp_path):
    rng, clean, path = random.Random(0), (FILES / "rapfi_small.db").read_bytes(), tmp_path / "book.db"
    trees = 0
    for _ in range(300):
        path.write_bytes(damaged(rng.choice([clean, clean, lz4.frame.compress(clean)]), rng))
        with warnings.catch_warnings(action="ignore", category=RecordWarning), suppress(GomokuError):
            trees += bool(format_games(read_games(path, encoding="utf-8"), "sgf"))
    assert 0 < trees < 300
