from pathlib import Path

import pytest

from gomoku.records import read_games
from gomoku.records.diagram import read_diagram


def test_a_go_diagram_is_a_position():
    [game] = read_games(Path(__file__).parents[2] / "fixtures/records/diagram.txt")
    assert (game.stones("black"), game.stones("white")) == ([(7, 7), (8, 7)], [(7, 6), (8, 8)])
    assert (game.size, game.first) == (15, "black")


@pytest.mark.parametrize(
    "text",
    [
        "3 . X .\n2 . . O\n1 . . .\n  a b c",
        "Look:\r\n┌●┐\r\n├┼○\r\n└┴┘\r\nWho wins?",
        "\uff13┏━●━┓\n  ┃ │ ┃\n\uff12┠─┼─○\n  ┃ │ ┃\n\uff11┗━┷━┛",
        "+-X-+\n| | |\n+-+-O\n| | |\n+-+-+",
        "- X -\n- - O\n- - -",
        "$$B A title\n$$ +-------+\n$$ | a 1 . |\n$$ | . , 2 |\n$$ | . . . |\n$$ +-------+",
        "$$W\n$$ ---------\n$$ | . B . |\n$$ | . . 1 |\n$$ | . . . |\n$$ ---------",
    ],
)
def test_ways_to_draw_a_board(text):
    assert read_diagram(text) == (3, {(1, 0): "black", (2, 1): "white"})


@pytest.mark.parametrize("text", ["h8 i9 j10", "-\n-\n-", ". X .\n. . O", "0,0, 1,-1\n0,0, 1,-1\n0,0, 1,-1\n0,0, 1,-1"])
def test_other_text_is_no_diagram(text):
    assert read_diagram(text) is None
