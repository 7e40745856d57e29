"""The store of analysis: values, proofs and verdicts that last between sittings, by position."""

import hashlib
import math
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

import typer

from alphazero.analysis.review import ReviewedMove
from alphazero.analysis.steps import steps_of
from alphazero.analysis.store_file import Entry, Place, StoreFile
from alphazero.nn.model import model_path
from alphazero.players.base import Analysis, Candidate, Limit, Player, candidate_of
from alphazero.players.lines import candidate_before, listed
from alphazero.players.spec import PlayerSpec, parse_player
from gomoku import Board, GameRecord, Point
from gomoku.rules import Rule
from gomoku.vcf import find_vcf

MEGABYTES = 256
"""The bound on the store's size. An analysis of five lines takes about 600 bytes."""

_SAVE_SECONDS = 2.0
_VCF_NODES = 200
_PROOF, _LINES, _VERDICT = "proof", "lines ", "verdict "
_EFFORT_KEYS = ("sims", "time", "nodes", "depth", "threads", "memory", "device", "timeout", "name", "seed", "blunder")


class Analyser(NamedTuple):
    """Who made an analysis. Searches are compared in depth only with others by the same analyser."""

    name: str
    proves: bool = False
    """Whether its wins and losses are proofs, which hold for every analyser. Alpha-beta and engines prune defences."""

    @classmethod
    def of(cls, player: PlayerSpec | str, rule: Rule = "freestyle") -> Self:
        """Name a PLAYER without the settings that only bound its search, and with the checksum of its network."""
        spec = parse_player(player) if isinstance(player, str) else player
        options = (f"{key}={value}" for key, value in sorted(spec.options.items()) if key not in _EFFORT_KEYS)
        name = f"{spec.kind}:{','.join(options)}".rstrip(":")
        if spec.kind in ("net", "level", "policy"):
            name += f" ({hashlib.sha256(model_path(spec.options.get('model'), rule).read_bytes()).hexdigest()[:8]})"
        return cls(name, spec.kind in ("net", "level", "perfect"))


SOLVER = Analyser("solver", proves=True)


class Known(NamedTuple):
    """An analysis to show."""

    analysis: Analysis
    analyser: str
    """Who found the first candidate's value or proof."""


class _Proof(NamedTuple):
    line: Candidate
    analyser: str


def default_path() -> Path:
    """Return `$GOMOKU_ZERO_ANALYSIS`, or else the store's place in the user's settings folder."""
    return Path(os.environ.get("GOMOKU_ZERO_ANALYSIS") or Path(typer.get_app_dir("gomoku-zero"), "analysis.sqlite"))


class AnalysisStore:
    """Keeps what has been found about positions, and finds it again in any order of moves and any symmetry.

    Threads and processes may share it. Every method raises `GomokuError` if the file cannot be used, and a file that is
    damaged or is not a store is left as it is.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, megabytes: float = MEGABYTES) -> None:
        self._file = StoreFile(default_path() if path is None else Path(path), int(megabytes * 2**20))

    def analyse(self, player: Player, analyser: Analyser, board: Board, limit: Limit) -> Generator[Known, None, None]:
        """Like `player.analyse`, but yield what is stored until the search is deeper, and save as it goes.

        It saves every two seconds, and when it ends or is closed.
        """
        place, board = Place.of(board), board.copy()
        restricted = bool(limit.exclude) or limit.target is not None
        proofs, stored = self._proofs(board, place), None if restricted else self._deepest(place, analyser, limit.lines)
        if stored:
            yield _with_proofs(stored, proofs, board, limit)
            if stored.analyser != analyser.name or max(stored.analysis.lines, 1) < limit.lines:
                stored = None  # It served only until this search had something to say.
        unsaved, saved_at = None, monotonic()
        try:
            with closing(player.analyse(board, limit)) as analyses:
                for analysis in analyses:
                    unsaved, known = analysis, Known(analysis, analyser.name)
                    if monotonic() - saved_at >= _SAVE_SECONDS:
                        self.record(board, analysis, analyser, limit)
                        unsaved, saved_at = None, monotonic()
                    if stored and stored.analysis.nodes > analysis.nodes and not analysis.best.proven:
                        known = stored._replace(analysis=replace(stored.analysis, policy=analysis.policy))
                    yield known if limit.target is not None else _with_proofs(known, proofs, board, limit)
        finally:
            if unsaved:
                self.record(board, unsaved, analyser, limit)

    def look_up(self, board: Board, analyser: Analyser | None = None, lines: int = 1) -> Known | None:
        """Return what is known of a position, with every proof that bears on it.

        The values are the analyser's deepest with at least `lines` lines, or failing that the best that there are.
        """
        if board.outcome:
            return None
        place = Place.of(board)
        proofs, known = self._proofs(board, place), self._deepest(place, analyser, lines)
        decided = [proof for move, proof in proofs.items() if move is None or proof.line.win_in]
        if known is None and decided:
            known = Known(Analysis(candidates=(decided[0].line,)), decided[0].analyser)
        return known and _with_proofs(known, proofs, board, Limit())

    def record(self, board: Board, analysis: Analysis, analyser: Analyser, limit: Limit | None = None) -> None:
        """Keep an analysis, unless a deeper one is there. Of one that `limit` kept from some moves, keep the proofs."""
        whole = limit is None or not (limit.exclude or limit.target is not None)
        with self._file.writing():
            if whole:
                shown = (analysis.best, *(each for each in analysis.candidates[1:] if each.value is not None))
                entry = Entry(f"{_LINES}{analysis.lines}", analyser.name, int(analysis.nodes), shown)
                self._file.put(Place.of(board), entry)
            if analyser.proves:
                self._record_proofs(board, analysis.candidates, analyser.name, whole)

    def record_win(self, board: Board, line: Sequence[Point], analyser: Analyser = SOLVER) -> None:
        """Keep a proven win of the side to move, given as its main line up to the five."""
        with self._file.writing():
            self._record_proofs(board, [candidate_of(tuple(line), None, len(line))], analyser.name, False)

    def record_verdict(self, board: Board, verdict: ReviewedMove, analyser: Analyser, depth: int = 0) -> None:
        """Keep a review's verdict on a move made on `board`, unless one of a greater `depth` is there."""
        place, played = Place.of(board), Candidate(move=verdict.move, value=verdict.value)
        topic = _VERDICT + place.after(verdict.move).key.hex()
        self._file.put(place, Entry(topic, analyser.name, depth, (played, verdict.best)))

    def record_review(
        self, game: GameRecord, review: Iterable[ReviewedMove], analyser: Analyser, depth: int = 0
    ) -> None:
        """Keep the verdicts of `review_game`."""
        steps = steps_of(game)
        with self._file.writing():
            for verdict in review:
                self.record_verdict(steps[verdict.ply - 1].before.board(), verdict, analyser, depth)

    def verdict(
        self, board: Board, move: Point, analyser: Analyser | None = None, own_only: bool = False
    ) -> ReviewedMove | None:
        """Return the analyser's verdict on a move made on `board`, or else, unless `own_only`, the latest by any."""
        place = Place.of(board)
        topic = _VERDICT + place.after(move).key.hex()
        entries = [entry for entry in self._file.get([place])[0] if entry.topic == topic]
        own = [entry for entry in entries if analyser and entry.analyser == analyser.name]
        if not (found := own if own or own_only else entries):
            return None
        played, best = found[0].candidates
        if played.move != move and best.move == played.move:  # The verdict was on a mirror image of this move.
            best = Candidate(move=move, value=best.value, pv=(move,))
        return ReviewedMove(move=move, colour=board.turn, value=played.value, best=best)

    def forget(self, board: Board) -> None:
        """Drop all that is kept about one position."""
        self._file.remove(Place.of(board))

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _deepest(self, place: Place, analyser: Analyser | None, lines: int) -> Known | None:
        found = [
            Known(Analysis(candidates=entry.candidates, nodes=entry.depth, lines=int(count)), entry.analyser)
            for entry in self._file.get([place])[0]
            if (count := entry.topic.removeprefix(_LINES)).isdigit()
        ]
        own = [each for each in found if analyser and each.analyser == analyser.name]
        return max(
            own or [each for each in found if each.analyser == found[0].analyser],
            key=lambda each: (max(each.analysis.lines, 1) >= lines, each.analysis.nodes),
            default=None,
        )

    def _proofs(self, board: Board, place: Place) -> dict[Point | None, _Proof]:
        """Return the shortest proof about each move, as the mover sees it, and under None that of the position."""
        moves: list[Point | None] = [None, *board.legal_moves()]
        proofs = {}
        for move, entries in zip(moves, self._file.get([place.after(m) if m else place for m in moves]), strict=True):
            if entry := max((each for each in entries if each.topic == _PROOF), key=lambda e: e.depth, default=None):
                line = entry.candidates[0]
                proofs[move] = _Proof(candidate_before(move, line) if move else line, entry.analyser)
        return proofs

    def _put_proof(self, place: Place, proof: _Proof) -> None:
        self._file.put(place, Entry(_PROOF, proof.analyser, -_length(proof.line), (proof.line,)))

    def _record_proofs(self, board: Board, candidates: Sequence[Candidate], analyser: str, whole: bool) -> None:
        """Keep each proven candidate as a proof of the position after it. `whole` says that no move was left out."""
        place, best = Place.of(board), candidates[0]
        for each in candidates:
            if each.proven and len(each.pv) > 1:
                plies = each.loss_in - 1 if each.loss_in else 1 - _length(each)
                self._put_proof(place.after(each.move), _Proof(candidate_of(each.pv[1:], None, plies), analyser))
        if best.win_in or (best.loss_in and whole):
            self._record_and_carry_back(board, _Proof(best, analyser))

    def _record_and_carry_back(self, board: Board, proof: _Proof | None) -> None:
        """Keep the proof of a position, and those that follow from it for the positions before it in the game."""
        board = board.copy()
        while proof:
            self._put_proof(Place.of(board), proof)
            if not board.moves:
                return
            before = _Proof(candidate_before(board.pop(), proof.line), proof.analyser)
            proof = before if before.line.win_in else self._loss(board, before)

    def _loss(self, board: Board, longest: _Proof) -> _Proof | None:
        """Return the most stubborn defence if every move loses, by a stored proof or to a run of fours."""
        proofs = self._proofs(board, Place.of(board))
        for move in board.legal_moves():
            if not (proof := proofs.get(move)):
                board.push(move)
                fours = None if board.outcome else find_vcf(board, _VCF_NODES)
                board.pop()
                if not fours:
                    return None
                proof = longest._replace(line=candidate_of((move, *fours), None, -1 - len(fours)))
            if proof.line.win_in:
                return None
            longest = max(longest, proof, key=lambda each: _length(each.line))
        return longest


def _with_proofs(known: Known, proofs: dict[Point | None, _Proof], board: Board, limit: Limit) -> Known:
    """Return an analysis corrected by proofs: a winning move leads, and a move that loses goes last."""
    found = {each.move: _Proof(each, known.analyser) for each in known.analysis.candidates}
    for move, proof in proofs.items():
        old = found.get(proof.line.move)
        if (old or move is None or proof.line.win_in) and not (old and _length(old.line) <= _length(proof.line)):
            found[proof.line.move] = proof._replace(line=replace(proof.line, visits=old.line.visits if old else 0))
    lost = None in proofs and proofs[None].line.loss_in
    kept = [each for each in found.values() if each.line.proven or not lost]
    kept.sort(key=lambda each: -1 / each.line.win_in if each.line.win_in else 1 / (each.line.loss_in or math.inf))
    analysis = listed(replace(known.analysis, candidates=tuple(each.line for each in kept)), board, limit)
    return Known(analysis, found[analysis.best.move].analyser) if analysis.candidates else known


def _length(line: Candidate) -> int:
    """Return the plies of a proof. A line that proves nothing is longer than any."""
    return line.win_in or line.loss_in or 10**6
