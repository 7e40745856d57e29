"""Games from elsewhere: records, and another run's replay data."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from alphazero.config.sections import TeacherConfig
from alphazero.selfplay.episode import RESULTS, Episode, EpisodeWriter
from alphazero.training.run.folder import stored_episodes
from gomoku.errors import GomokuError, require
from gomoku.records import GameRecord, RecordWarning, read_games
from gomoku.rules import Variant, index_of


def teacher_episodes(config: TeacherConfig, variant: Variant, say: Callable[[str], None]) -> list[Episode]:
    """Return the games that a new run starts with. A record that states no rule or size takes `variant`'s."""
    episodes = list(stored_episodes(Path(config.replay).expanduser(), say)) if config.replay else []
    if config.records:
        episodes += _from_records(Path(config.records).expanduser(), variant, say)
    source = config.records or config.replay
    require(not source or any(episode.positions for episode in episodes), f"{source} holds no game to learn from")
    return episodes


def episode_of(record: GameRecord) -> Episode:
    """Turn a record into an episode whose policy targets are the moves played."""
    require(not record.setup and record.first == "black", "it has set-up stones")
    writer = EpisodeWriter(Variant(record.size, record.rule, record.connect))
    for point in record.moves:
        move = index_of(point, record.size)
        writer.push(move, policy_moves=[move], policy=[1.0])
    result = writer.board.outcome or record.result
    if result is None:
        raise GomokuError("it has no result")
    return writer.episode(RESULTS[result])


def _from_records(source: Path, variant: Variant, say: Callable[[str], None]) -> Iterator[Episode]:
    require(source.exists(), f"teacher.records: {source}: no such file or folder")
    for path in sorted(source.rglob("[!.]*")) if source.is_dir() else [source]:
        if not path.is_file():
            continue
        try:
            with warnings.catch_warnings(action="ignore", category=RecordWarning):
                records = read_games(path, rule=variant.rule, size=variant.size)
        except (GomokuError, OSError) as error:
            say(f"skipped {path}: {str(error).removeprefix(f'{path}: ')}")
            continue
        reasons = []
        for record in records:
            try:
                yield episode_of(record)
            except GomokuError as error:
                reasons.append(error)
        if reasons:
            say(f"skipped {len(reasons)} of {len(records)} games in {path}; the first because {reasons[0]}")
