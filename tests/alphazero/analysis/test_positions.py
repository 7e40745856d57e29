"""Libraries, the explorer and the names of openings, against look-ups that turn every board all eight ways."""

import random
from collections import Counter
from itertools import product

import pytest

from alphazero import Explorer, Library, renju_opening
from alphazero.analysis.opening_names import RENJU_OPENINGS
from gomoku import format_point, parse_point
from gomoku.position import Position
from gomoku.records import GameRecord, Node, parse_games, parse_moves, write_games
from gomoku.symmetry import turn_point

CENTRE = list(product(range(6, 9), repeat=2))


def at(moves):
    return Position(rule="renju", moves=tuple(parse_moves(moves, 15) if isinstance(moves, str) else moves))


def canonical(moves):
    images = (sorted((turn_point(move, 15, turn), ply % 2) for ply, move in enumerate(moves)) for turn in range(8))
    return tuple(min(images))


def names(entry):
    return {format_point(move.point, 15): (move.label, move.comment, move.transposes) for move in entry.moves}


@pytest.fixture(params=["sgf", "lib"])
def open_library(request, tmp_path):
    def open_library(games):
        write_games(path := tmp_path / f"book.{request.param}", games)
        return Library.open(path)

    return open_library


def test_a_library_knows_each_of_its_positions_and_no_other(open_library):
    rng, game, known = random.Random(0), GameRecord(15, "renju", []), set()
    for _ in range(25):
        game.add_variation(0, line := rng.sample(CENTRE, 5))
        known |= {canonical(line[:count]) for count in range(6)}
    library = open_library([game])
    for _ in range(150):
        line = rng.sample(CENTRE, rng.randrange(6))
        entry = library.look_up(at(line))
        moves = {point for point in CENTRE if point not in line and canonical([*line, point]) in known}
        assert bool(entry and entry.places) == (canonical(line) in known)
        assert sorted(
            each for move in (entry.moves if entry else ()) for each in (move.point, *move.mirrors)
        ) == sorted(moves)
        for place in entry.places if entry else ():
            turned = [turn_point(node.move, 15, place.symmetry) for node in place.path[1:]]
            assert at(turned).stones() == at(line).stones()


BOOK = "(;RU[Renju];B[hh];W[ig](;B[ii]C[Hogetsu]LB[jh:A];W[jh]C[Strong];B[aa])(;B[aa]))"


def test_labels_and_comments_are_turned_to_fit(open_library):
    library = open_library(parse_games(BOOK))
    entry = library.look_up(at("h8 g9 g7").board())
    assert (entry.comments, entry.labels) == (["Hogetsu"], {parse_point("f8", 15): "A"})
    assert names(entry) == {"f8": ("A", "Strong", False)}
    assert names(library.look_up(at("h8 i9 a15 j8"))) == {"i7": ("", "", True)}
    assert library.look_up(at("a1")) is None


def test_edits_are_found_and_saved(open_library, tmp_path):
    library = open_library(parse_games(BOOK))
    library.set_comment(at("h8 g9 g7 f9"), "New")
    library.set_label(at("h8 g9 g7"), parse_point("f9", 15), "B")
    library.remove_move(at("h8 g9 g7"), parse_point("f8", 15))
    place = library.add(at("h8"))
    place.node.children.append(Node((0, 1), "white"))
    library.index(place.path)
    library.save(tmp_path / "saved.lib")
    for each in (library, Library.open(tmp_path / "saved.lib")):
        assert names(each.look_up(at("h8 i9 i7"))) == {"j9": ("B", "New", False)}
        assert each.look_up(at("h8 i9 i7 j8")) is None
        assert each.places(at("h8 a2"))


def test_set_up_stones_and_passes_reach_positions_too():
    library = Library(parse_games("(;AB[hh][aa]AW[ig];AE[aa]C[set up];B[ii]C[played])(;B[hh];W[]C[passed])"))
    assert [library.look_up(at(moves)).comments for moves in ("h8 i9", "h8 g7 g9")] == [["set up"], ["played"]]
    assert library.look_up(Position(setup=(((7, 7), "black"),))).comments == ["passed"]


@pytest.mark.parametrize(("moves", "written"), [("h8 g9 g7", "h8 i9 i7"), ("h8 i9 j9 g9 i7", "h8 i9 i7 g9 j9")])
def test_a_real_library_by_another_order_or_mirrored(reference_data, moves, written):
    library = Library.open(reference_data / "study/renlib_I7.lib")
    entry, node = library.look_up(at(moves)), library.games[0].tree.add_line(parse_moves(written, 15), "black")
    assert node.comment in entry.comments or (node.children and not node.comment)
    assert any(place.node is node for place in entry.places)
    assert len([move for move in entry.moves if not move.transposes]) >= len(node.children)


def test_the_explorer_counts_every_game_once(tmp_path):
    rng = random.Random(0)
    results = ["black", "white", "draw", None]
    games = [
        GameRecord(15, "renju", rng.sample(CENTRE, rng.randrange(6)), result=rng.choice(results)) for _ in range(200)
    ]
    write_games(tmp_path / "games.sgf", [*games, GameRecord(15, "freestyle", [(7, 7)])])
    explorer = Explorer.open(tmp_path)
    for _ in range(30):
        count = len(line := rng.sample(CENTRE, rng.randrange(4)))
        reached = [
            game for game in games if len(game.moves) >= count and canonical(game.moves[:count]) == canonical(line)
        ]
        found = explorer.look_up(at(line))
        assert [visit.found.game for visit in found.games] == reached
        assert list(found.results) == [sum(game.result == result for game in reached) for result in results]
        following = Counter(canonical(game.moves[: count + 1]) for game in reached if game.moves[count:])
        listed = Counter()
        for move in found.moves:
            listed[canonical([*line, move.point])] += move.results.games
            for visit in move.games:
                assert at(visit.turned().moves[: visit.ply]).stones() == at(line).stones()
                assert visit.turned().moves[visit.ply] in (move.point, *move.mirrors)
        assert listed == following
        assert [move.results.games for move in found.moves] == sorted(
            (len(move.games) for move in found.moves), reverse=True
        )
    assert explorer.look_up(Position(size=9)).results.score("black") is None


def test_the_explorer_follows_passes_and_set_up_stones(tmp_path):
    (tmp_path / "games.sgf").write_text("(;RE[B+];B[hh];W[ig];B[];W[aa];B[ab])(;RE[0]AB[hh]AW[ig];B[ii])")
    explorer = Explorer.open(tmp_path, rule="renju")
    assert explorer.look_up(at("h8")).results == (1, 0, 0, 0)
    found = explorer.look_up(at("h8 g9"))
    assert (found.results.score("black"), [visit.ply for visit in found.games]) == (0.75, [2, 0])
    assert [move.results.draws for move in found.moves] == [1]


def test_the_26_openings_cover_every_start():
    near = list(product(range(5, 10), repeat=2))
    starts = [((7, 7), white, black) for white in CENTRE for black in near if len({(7, 7), white, black}) == 3]
    assert {renju_opening(at(start)) for start in starts} == set(RENJU_OPENINGS)
    assert len({canonical(opening.moves) for opening in RENJU_OPENINGS}) == 26
    named = [str(renju_opening(at(moves))) for moves in ("h8 h9 i9", "h8 g8 j8 a1", "h8 g9 g7", "h8 h9", "h8 a1 h9")]
    assert named == ["D4 Kagetsu", "D11 Zuisei", "I7 Hogetsu", "None", "None"]
