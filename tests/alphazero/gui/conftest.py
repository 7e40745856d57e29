"""Sessions whose programs are scripted, so that a test decides when and what they answer."""

import shutil
import threading
import time
from pathlib import Path

import pytest

from alphazero.gui.choice import Choice
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.store import Store
from alphazero.players.base import Analysis, Candidate, Player
from alphazero.players.spec import make_player
from gomoku import GomokuError, parse_point, read_games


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
        self.limit = limit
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
        self.built = []
        self.session, self.real = None, ()
        """`real` has the beginnings of the PLAYERs that are not scripted."""

    def open(self, analyser="mcts", **choice):
        """Start the program again; with arguments, on a new game."""
        self.close()
        self.session = Session(Store(self.file), analyser=analyser, build=self.build)
        self.library, self.step = Library(self.session), self.session.update
        if choice:
            self.session.new_game(Choice(**{"white": "random", **choice}))
        self.until(lambda: not self.session.loading or ("opening" in self.session.pending and self.session.ready))
        return self.session

    def build(self, spec):
        self.built.append(spec)
        spec = str(spec)  # This leaves out the analyser's threads, so that a search always gives the same answer.
        if spec.startswith(self.real):
            return make_player(spec, seed=1)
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
        self.until(
            lambda: (
                not (
                    describe(session).busy
                    or session.pending.writing
                    or session.study.purpose
                    or session.library.busy
                    or session.explorer.busy
                )
            )
        )

    def play(self, moves):
        for move in moves.split():
            words = {"pass": None, "keep": "keep", "swap": "swap", "more": "more"}
            if move in words or move.isdigit():
                self.session.play(int(move) if move.isdigit() else words[move])
            else:
                self.session.play(parse_point(move, self.session.game.start.size))
            self.settle()

    def load(self, source):
        """Open a file or paste a text."""
        self.library.paste(source) if isinstance(source, str) else self.library.open(source)
        self.settle()
        return self.session.game

    def saved(self, name="saved.sgf"):
        """Save, and return the games that the file then holds."""
        self.library.save(path := self.file.parent.parent / name, overwrite=True)
        self.settle()
        return read_games(path)

    def crash(self):
        """Start again from what is on disk now, as if the program had been killed."""
        self.until(lambda: "remember" not in self.session.pending)
        self.until(lambda: "remember" not in self.session.pending)
        self.session.store.writable = False
        return self.open()

    @property
    def moves(self):
        game = self.session.game
        return " ".join(game.start.name(node.move) if node.move else "pass" for node in game.path if node.colour)

    @property
    def analysis(self):
        """What live analysis has found of the position on show."""
        finding = self.session.study.findings.get(self.session.study.query(self.session.game))
        return finding and finding.analysis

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


@pytest.fixture
def record_file(tmp_path):
    """Return a copy of one of the files in `fixtures/records`."""
    return lambda name: Path(shutil.copy(Path(__file__).parents[2] / "fixtures" / "records" / name, tmp_path))
