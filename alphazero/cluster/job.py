"""One rank's life: joining the job, agreeing on a plan, and leaving together."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from alphazero.cluster.environment import Launch
from alphazero.cluster.hub import Hub
from alphazero.cluster.link import Link
from alphazero.cluster.watchdog import PROGRESS
from alphazero.cluster.world import World, refuse
from alphazero.config.file import format_value, load_config
from alphazero.config.sections import Config
from alphazero.selfplay.starts import check_opening_file
from alphazero.training.placement import Cores, Race, own_cores, place_rank, run_race, share_cores
from alphazero.training.plan import Plan, plan_run
from alphazero.training.rating import check_players
from alphazero.training.run.history import stored_settings
from alphazero.training.warmup import compile_search
from gomoku.errors import GomokuError, describe_error, require

Offer = TypeVar("Offer")
Decision = TypeVar("Decision")


class Request(NamedTuple):
    """The arguments of `plan_run`."""

    source: str | None
    path: Path | None
    settings: list[str]
    init: str | None


class _Hello(NamedTuple):
    words: str
    settings: dict[str, Any] | None
    """None if this rank cannot read the config file."""

    cores: Cores


class _Say(NamedTuple):
    """What a rank says at a meeting, or what rank 0 decides: a value in plain JSON types, or else an objection."""

    value: Any = None
    objection: str | None = None


class _RefusedError(Exception):
    """All ranks have heard of an objection."""


class Job:
    """What every rank knows once they have agreed. Only rank 0 needs to see any file."""

    plan: Plan
    """On rank 0 only."""

    def __init__(self, world: World, signalled: Callable[[], bool]) -> None:
        self.world, self.signalled = world, signalled
        self.post = Link(world, signalled) if world.rank else Hub(world)
        self.running = False
        """Whether the last meeting is over."""

        self._stalled = f"{world.name(world.rank)} has made no progress"

    def agree(self, request: Request) -> None:
        """Take rank 0's config, unless this rank was asked for another, and find a placement."""
        world, openings = self.world, b""
        if world.rank == 0:
            self.plan = plan_run(*request)
            if name := self.plan.config.selfplay.opening_file:
                check_opening_file(self.plan.config)
                openings = Path(name).expanduser().read_bytes()

        def decide(hellos: list[_Hello]) -> tuple[Config, bytes, list[int]]:
            for rank, hello in enumerate(hellos):
                _compare(hello, hellos[0], world.name(rank))
            return self.plan.config, openings, share_cores(world.firsts, [hello.cores for hello in hellos])

        self.config, self.openings, shares = self.meet(_hello(request), tuple[Config, bytes, list[int]], decide)
        world.watchdog.timeout = self.config.cluster.timeout_seconds
        self.learners = min(self.config.cluster.learners, world.size)
        self.local_rank = world.firsts[: world.rank].count(world.firsts[world.rank])
        local_ranks = world.firsts.count(world.firsts[world.rank])
        race = self.meet(run_race(self.config, self.local_rank, shares[world.rank]), Race, Race.total)
        self.placement = place_rank(self.config, self.local_rank, shares[world.rank], local_ranks, race)

    def warm_up(self) -> float:
        """Compile or load the kernels of self-play. Return the seconds until every host had compiled them."""
        started = time.monotonic()
        # To compile only once: hosts may share a cache, so rank 0 goes first; they may not, so the first rank on each
        # goes next. The others only read.
        for turn in (self.world.rank == 0, self.world.rank > 0 and self.local_rank == 0):
            if turn:
                self._compile()
            self.meet(None, type(None))
        seconds = time.monotonic() - started
        if self.local_rank:
            self._compile()
        return seconds

    def meet(
        self, offer: Offer, outcome: type[Decision], decide: Callable[[list[Offer]], Decision] | None = None
    ) -> Decision:
        """Wait for all ranks, and return what rank 0's `decide` makes of their offers, which have one type."""

        def chair(said: list[_Say]) -> _Say:
            offers = [msgspec.convert(each.value, type(offer)) for each in said]
            return _Say(decide and decide(offers))

        return msgspec.convert(self._confer(_Say(offer), chair), outcome)

    def refuse(self, objection: str) -> None:
        """Come to the next meeting with an objection, which ends the job on every rank."""
        self._confer(_Say(objection=objection), lambda _: _Say())

    def _confer(self, own: _Say, chair: Callable[[list[_Say]], _Say]) -> Any:
        def conclude(heard: list[Any]) -> Any:
            said = msgspec.convert(heard, list[_Say])
            try:
                conclusion = next((each for each in said if each.objection is not None), None) or chair(said)
            except (GomokuError, OSError) as error:
                conclusion = _Say(objection=describe_error(error))
            return msgspec.to_builtins(conclusion)

        plain = msgspec.to_builtins(own)
        value, objection = self.post.meet(plain, conclude) if isinstance(self.post, Hub) else self.post.meet(plain)
        if objection is not None:
            raise _RefusedError(objection)
        return value

    def heartbeat(self, playing: bool = False) -> None:
        """Tell the watchdog that this rank is alive. `playing` adds that its actors have made progress."""
        self.world.watchdog.expect("heartbeat", PROGRESS, self._stalled)
        if playing:
            self.world.watchdog.expect("playing", PROGRESS, self._stalled)

    def leave(self) -> None:
        """Wait until all ranks have finished. On rank 0 this tells them to."""
        self.world.watchdog.drop("heartbeat")
        self.world.watchdog.drop("playing")
        self.post.close()

    def _compile(self) -> None:
        rank, kind = self.world.rank, self.config.network.kind
        compile_search(lambda line: None if rank else print(line, flush=True), kind, rank < self.learners)
        check_players(replace(self.config, rating=replace(self.config.rating, share=0)))


@contextmanager
def join_job(launch: Launch, request: Request, signalled: Callable[[], bool]) -> Iterator[Job]:
    """Be a rank. A mistake before the start ends all ranks with one line; any later error aborts the job."""
    world = World(launch)
    job, refusal = Job(world, signalled), None
    try:
        try:
            job.agree(request)
            yield job
        except (GomokuError, OSError) as error:
            if job.running:
                raise
            job.refuse(f"{world.name(world.rank)}: " * bool(world.rank) + describe_error(error))
    except _RefusedError as error:
        refusal = str(error)
    except BaseException as error:
        world.crash(error)
    job.leave()
    world.watchdog.close()
    if refusal is not None:
        refuse(world.rank, refusal)


def _hello(request: Request) -> _Hello:
    settings = None
    with suppress(GomokuError, OSError):
        settings = stored_settings(load_config(request.source or "quick", request.settings))
    return _Hello(" ".join([request.source or "quick", *request.settings]), settings, own_cores())


def _compare(theirs: _Hello, ours: _Hello, name: str) -> None:
    advice = "give every rank the same command, and the same config file or none"
    if theirs.settings is None or ours.settings is None:
        require(theirs.words == ours.words, f"{name} was given {theirs.words!r}, rank 0 {ours.words!r}; {advice}")
        return
    for key, value in ours.settings.items():
        if (other := theirs.settings[key]) != value:
            raise GomokuError(f"{name} has {key} = {format_value(other)}, rank 0 {format_value(value)}; {advice}")
