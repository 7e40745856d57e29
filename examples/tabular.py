"""Tabular learners on tic-tac-toe, beside a network: python examples/tabular.py [GAMES] [PICTURE]

Each learns by self-play, and is scored over every position that can arise: in what share does its favourite move
keep the value that `perfect` finds?
"""

import math
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict

from matplotlib.figure import Figure

from alphazero import make_player
from gomoku import Board

AFTER, BEST, BOARDS = {}, {}, {}  # By position: move -> next position or the mover's result; best moves; a board.


def explore(board, perfect):
    state = tuple(board.stone((x, y)) for y in range(3) for x in range(3))
    if state not in AFTER:
        candidates = perfect.choose(board).candidates
        BEST[state] = {each.move for each in candidates if each.value == candidates[0].value}
        AFTER[state], BOARDS[state] = {}, board.copy()
        for move in board.legal_moves():
            board.push(move)
            AFTER[state][move] = int(board.outcome != "draw") if board.outcome else explore(board, perfect)
            board.pop()
    return state


class MonteCarlo:
    """The mean result of each move, explored by `how`: "starts", "epsilon" or "ucb1"."""

    def __init__(self, how):
        self.how, self.worth, self.visits = how, defaultdict(float), Counter()

    def favourite(self, state):
        return max(AFTER[state], key=lambda move: (self.worth[state, move], random.random()))

    def choose(self, state, first):
        moves = list(AFTER[state])
        if self.how == "ucb1":
            total = sum(self.visits[state, move] for move in moves)
            return max(moves, key=lambda move: ucb1(self.worth[state, move], self.visits[state, move], total))
        explores = first if self.how == "starts" else random.random() < 0.2
        return random.choice(moves) if explores else self.favourite(state)

    def learn(self, played, result):
        """`result` is seen by the side that moved last."""
        for key in reversed(played):
            self.visits[key] += 1
            self.worth[key] += (result - self.worth[key]) / self.visits[key]
            result = -result


class QLearning(MonteCarlo):
    """A move is worth minus the best reply, whatever was played next."""

    def learn(self, played, result):
        for state, move in reversed(played):
            self.worth[state, move] += 0.5 * (result - self.worth[state, move])
            result = -max(self.worth[state, each] for each in AFTER[state])


class Menace(MonteCarlo):
    """Michie's matchboxes: draw a bead; add three for a win and one for a draw, and take one away for a loss."""

    def choose(self, state, first):
        return random.choices(list(AFTER[state]), [4 + self.worth[state, move] for move in AFTER[state]])[0]

    def learn(self, played, result):
        for key in reversed(played):
            self.worth[key] = max(self.worth[key] + {1: 3, 0: 1, -1: -1}[result], -3)  # The last bead stays.
            result = -result


def ucb1(mean, visits, total):
    return mean + math.sqrt(2 * math.log(total) / visits) if visits else math.inf


def practise(learner, games):
    states = list(AFTER)
    for _ in range(games):
        state, played = random.choice(states) if learner.how == "starts" else states[0], []
        while isinstance(state, tuple):
            played.append((state, learner.choose(state, not played)))
            state = AFTER[state][played[-1][1]]
        learner.learn(played, state)


def share_best(favourite):
    return sum(favourite(state) in best for state, best in BEST.items()) / len(BEST)


def network_share(run, games):
    settings = ["game.size=3", "game.connect=3", "network.features=raw", "search.forced_moves=false"]
    settings += ["search.vcf_nodes=0", "selfplay.obvious_share=1", "selfplay.opening_stones=4", "rating.share=0"]
    settings += ["selfplay.openings=random", "network.kind=conv", "run.threads=1", f"run.games={games}"]
    command = [sys.executable, "-m", "alphazero", "train", "smoke", "--run", run]
    subprocess.run(command + [f"--set={each}" for each in settings], check=True, stdout=subprocess.DEVNULL)
    with make_player(f"policy:model={run}") as player:
        return share_best(lambda state: player.choose(BOARDS[state]).best.move)


def main(games=100_000, picture="tabular.png"):
    random.seed(0)
    with make_player("perfect") as perfect:
        explore(Board(3), perfect)
    marks = [round(10 * (int(games) / 10) ** (step / 8)) for step in range(9)]
    curves = {}
    for name, learner in {
        "MENACE": Menace("beads"),
        "Monte Carlo, exploring starts": MonteCarlo("starts"),
        "Monte Carlo, epsilon-greedy": MonteCarlo("epsilon"),
        "Monte Carlo, UCB1": MonteCarlo("ucb1"),
        "Q-learning": QLearning("epsilon"),
    }.items():
        for before, mark in zip([0, *marks], marks, strict=False):
            practise(learner, mark - before)
            curves.setdefault(name, {})[mark] = share_best(learner.favourite)
    with tempfile.TemporaryDirectory() as run:
        curves["Network, policy alone"] = {mark: network_share(run, mark) for mark in marks[2:7:2]}
    axes = Figure((7.5, 4.2), layout="constrained").subplots()
    for (name, curve), marker in zip(curves.items(), "osv^Dx", strict=True):
        axes.semilogx(list(curve), list(curve.values()), marker=marker, label=name)
        print(f"{name}: {curve[max(curve)]:.1%} after {max(curve):,} games")
    axes.set(xlabel="games of self-play", ylabel="share of positions with a best move")
    axes.legend()
    axes.figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
