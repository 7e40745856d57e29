"""Making an exam: `python -m alphazero.studies.exam.labelling RULE POSITIONS FILE`.

The shipped network plays games from even openings, and then labels a few positions of each by a deep search and the
solver. That takes about a tenth of a second a position.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alphazero.config.file import load_config
from alphazero.data.games import Games
from alphazero.nn.backend import open_backend
from alphazero.nn.model import load_model
from alphazero.players.base import Limit, Player
from alphazero.players.solver import solve
from alphazero.players.spec import make_player
from alphazero.selfplay.actor import Actor
from alphazero.studies.exam.marking import save_exam
from gomoku import Board, Point
from gomoku.rules import index_of

_SELFPLAY: dict[str, float] = {
    "simulations": 48,
    "sharp_share": 0,
    "handicap_share": 0,
    "empty_share": 0,
    "obvious_share": 0,
}
_SELFPLAY |= {"opening_tries": 24, "central_share": 0.3, "max_moves": 70}
_POSITIONS_A_GAME = 4
_SIMULATIONS, _SOLVER_NODES = 3000, 2000
_RIVALS, _RIVAL_SIMULATIONS = 8, 150
"""A deep search gives nearly all its visits to one move, so the policy's likeliest others get a search of their own."""


def make_exam(rule: str, positions: int, seed: int = 0) -> Games:
    """Return 15x15 games in which about `positions` plies are labelled."""
    rng, labelled, count = np.random.default_rng(seed), [], 0
    with make_player("net") as player:
        for game in _even_games(rule, seed):
            # A position that the game's own short search has proven teaches nothing about the network.
            undecided = game.searched[np.abs(game["value"][game.searched]) < 1]
            plies = np.sort(rng.permutation(undecided)[:_POSITIONS_A_GAME]).tolist()
            if plies:
                labelled.append(_labelled_game(game, plies, player))
            if (count := count + len(plies)) >= positions:
                break
    return Games.join(labelled)


def move_values(board: Board, player: Player) -> dict[Point, float]:
    """Return the values of the best move, which comes first, and of its likeliest rivals."""
    player.forget()
    analysis = player.choose(board, Limit(nodes=_SIMULATIONS, analyse=True, solver=False))
    best, value = analysis.best.move, analysis.best.value or 0.0
    if value < 1 and (win := solve(board, None, nodes=_SOLVER_NODES).best):
        best, value = win, 1.0
    searched = {each.move: each.value for each in analysis.candidates if each.visits >= _RIVAL_SIMULATIONS}
    values = {best: value}
    for move in [*searched, *sorted(analysis.policy, key=analysis.policy.__getitem__, reverse=True)[:_RIVALS]]:
        if move not in values:
            known = searched.get(move)
            values[move] = min(value, _value_of_move(board, move, player) if known is None else known)
    return values


def _value_of_move(board: Board, move: Point, player: Player) -> float:
    after = board.copy()
    after.push(move)
    if after.outcome:
        return float(after.outcome == board.turn)
    return -(player.choose(after, Limit(nodes=_RIVAL_SIMULATIONS, analyse=True, solver=False)).best.value or 0.0)


def _even_games(rule: str, seed: int) -> Iterator[Games]:
    config = load_config(None, [("game.rule", rule), *((f"selfplay.{key}", each) for key, each in _SELFPLAY.items())])
    actor = Actor(config, open_backend(load_model(None, rule), "cpu"))
    for number in itertools.count():
        if played := actor.play_round([seed, number]):
            yield from played.games.split()


def _labelled_game(game: Games, plies: list[int], player: Player) -> Games:
    """Return a game up to the last of `plies`, with the labels of those plies and no other targets."""
    (variant,), _ = game.variants()
    moves = game["move"][: plies[-1] + 1].tolist()
    board, labels = Board(*variant), []
    for ply, move in enumerate(moves):
        labels.append(move_values(board, player) if ply in plies else {})
        board.push(board.point(move))
    return Games.single(
        variant,
        moves,
        value=[max(each.values(), default=np.nan) for each in labels],
        policy_count=[bool(each) for each in labels],
        policy_move=[index_of(next(iter(each)), variant.size) for each in labels if each],
        policy=np.ones(len(plies)),
        root_count=[len(each) for each in labels],
        root_move=[index_of(move, variant.size) for each in labels for move in each],
        root_value=[value for each in labels for value in each.values()],
    )


if __name__ == "__main__":
    save_exam(Path(sys.argv[3]), make_exam(sys.argv[1], int(sys.argv[2])))
