"""Sessions whose programs are scripted, so that a test decides when and what they answer."""

import threading
import time

import pytest

from alphazero.gui.choice import Choice
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.store import Store
from alphazero.players.base import Analysis, Candidate, Player
from gomoku import GomokuError, format_point, parse_point


class Scripted(Player):
    """Plays the first legal point. It yields once, then waits for `finish`; `answer` holds up even the first."""

    def __init__(self):
        self.answer, self.finish, self.loaded = threading.Event(), threading.Event(), threading.Event()
        self.release()
        self.asked, self.closed, self.error, self.move = [], 0, None, None
        self.value = lambda board: 0.0

    def release(self):
        for event in (self.answer, self.finish, self.loaded):
            event.set()

    def prepare(self, board):
        self.loaded.wait()

    def think(self, board, limit=None):
        self.asked.append(board.moves)
        self.answer.wait()
        if self.error:
            raise self.error
        legal = board.legal_moves()
        best = Candidate(move=self.move or legal[0], value=self.value(board), visits=90, pv=tuple(legal[:3]))
        others = [Candidate(move=move, value=-0.5, visits=10, pv=(move,)) for move in legal[1:3]]
        analysis = Analysis(candidates=(best, *others), nodes=100, policy=dict.fromkeys(legal[:9], 0.1))
        yield analysis
        while not self.finish.wait(0.002):
            yield analysis

    def close(self):
        self.closed += 1


class Rig:
    """`random` is the scripted opponent, and `mcts` the scripted analyser."""

    def __init__(self, folder):
        self.file = folder / "settings" / "play.json"
        self.opponent, self.analyser = Scripted(), Scripted()
        self.session = None

    def open(self, **choice):
        """Start the program again; with arguments, on a new game."""
        self.close()
        self.session = Session(Store(self.file), analyser="mcts", build=self.build)
        self.step = self.session.update
        if choice:
            self.session.new_game(Choice(**{"white": "random", **choice}))
        self.until(lambda: self.session.ready)
        return self.session

    def build(self, spec):
        if spec.startswith("engine"):
            raise GomokuError("no such program")
        return self.analyser if spec == "mcts" else self.opponent

    def until(self, condition):
        deadline = time.monotonic() + 300  # The first test may have to compile.
        self.step()
        while not condition():
            assert time.monotonic() < deadline, describe(self.session)
            time.sleep(0.001)
            self.step()

    def settle(self):
        session = self.session
        self.until(lambda: not (describe(session).busy or session.pending.writing or session.study.purpose))

    def play(self, moves):
        for move in moves.split():
            self.session.play(parse_point(move, self.session.game.start.size))
            self.settle()

    @property
    def moves(self):
        position = self.session.game.position
        return " ".join(format_point(move, position.size) for move in position.moves)

    @property
    def errors(self):
        return " | ".join(notice.text for notice in self.session.notices if notice.error)

    def close(self):
        self.opponent.release()
        self.analyser.release()
        if self.session:
            assert self.session.close(patience=120)
        self.session = None


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.close()
