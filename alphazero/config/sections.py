"""The settings of a training run. Each class is a table of the TOML file; `docs/configuration.md` is made from them."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from alphazero.nn.architecture import Architecture
from alphazero.players.spec import parse_player
from gomoku.errors import require, require_range
from gomoku.rules import Rule, Variant, check_game
from gomoku.settings import check_types
from mcts.config import SearchConfig

_MANY = 10**12


@dataclass(frozen=True, slots=True, kw_only=True)
class GameConfig:
    """The board and the rule. Given lists, self-play uses every size under every rule; ratings use the first pair."""

    size: int | tuple[int, ...] = 15
    """The side of the board, from 3 to 22."""

    rule: Rule | tuple[Rule, ...] = "freestyle"
    """Which rows win, and which points are forbidden."""

    connect: int = 0
    """The number of stones in a row that wins in freestyle: 3, 4 or 5. 0 means five, or the side of a smaller board."""

    def __post_init__(self) -> None:
        check_types(self)
        require(bool(self.variants), "size and rule must not be empty lists")

    def __str__(self) -> str:
        return ", ".join(f"{size}x{size} {rule}" for size, rule, _ in dict.fromkeys(self.variants))

    @property
    def variants(self) -> list[Variant]:
        """Every combination of size and rule that the run plays."""
        sizes = self.size if isinstance(self.size, tuple) else (self.size,)
        rules = self.rule if isinstance(self.rule, tuple) else (self.rule,)
        return [Variant(size, rule, check_game(size, rule, self.connect or None)) for size in sizes for rule in rules]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunConfig:
    """The run's budgets, hardware and checkpoints. It stops at the first budget that is reached; 0 means no limit."""

    minutes: float = 0.0
    """Wall-clock minutes for each call of `train`, not counting compilation. A rating that does not fit is skipped."""

    total_hours: float = 0.0
    """Wall-clock hours over all calls, for a job that is requeued."""

    games: int = 0
    """Self-play games over the whole run, resumes included. The round that reaches this number is still finished."""

    steps: int = 0
    """Learning steps over the whole run, resumes included."""

    seed: int = 0
    """Seeds the weights, self-play and sampling."""

    pace: float = 1.0
    """How fast the run goes through [the schedule](methods.md#the-schedule): each of its steps counts this many times.
    0 stays at the first stage."""

    init: str = ""
    """The model whose weights a new run starts from: a file, a run folder, or `net` for the shipped network. `--init`
    sets it."""

    device: str = "auto"
    """`cpu`, `cuda`, `cuda:N`, or `auto`. `auto` times the network on the GPU, if there is one, and on the cores, and
    takes the faster."""

    threads: int = 0
    """Threads for self-play, which on a CPU also compute gradients. 0 means every core, but at most 10 with a GPU."""

    save_seconds: float = 60.0
    """Seconds between checkpoints."""

    report_seconds: float = 10.0
    """The fewest seconds between two lines of metrics. In a long run the interval grows to 1% of the time so far."""

    keep_models: int = 20
    """How many older models are kept, spread evenly over the run."""

    patience_minutes: float = 30.0
    """The run fails if self-play finishes no game for this many minutes."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 0, _MANY, "minutes", "games", "steps", "save_seconds", "report_seconds", "patience_minutes")
        require_range(self, 0, _MANY, "total_hours", "pace")
        require_range(self, 0, 2**63 - 1, "seed")
        require_range(self, 0, 1024, "threads")
        require_range(self, 2, 100_000, "keep_models")


@dataclass(frozen=True, slots=True, kw_only=True)
class SelfPlayConfig:
    """How the self-play games are played."""

    simulations: int = 24
    """Simulations in the search of a move that becomes a training position."""

    fast_share: float = 0.0
    """Playout-cap randomisation: the share of moves that get a fast search and are not learned from (Wu, 2019)."""

    fast_simulations: int = 4
    """Simulations in a fast search."""

    parallel: int = 16
    """How many games each thread plays at once. This is also the size of the batches that it sends to the network."""

    round_moves: int = 256
    """The length of a round: the moves that a thread plays before it takes the newest weights."""

    obvious_share: float = 0.15
    """The share of forced and solved moves that become training positions. A search finds such moves by itself, so they
    matter only when the network plays without one."""

    openings: Literal["balanced", "random", "empty", "file"] = "balanced"
    """Where games start. `balanced` takes, of several random openings, the one that the network finds most even."""

    opening_stones: int = 8
    """The most stones in a random or balanced opening."""

    opening_tries: int = 8
    """How many random openings are tried to pick one balanced opening."""

    opening_file: str = ""
    """The file of openings for `openings = "file"`, in pos or offset notation."""

    sharp_share: float = 0.6
    """With `balanced`: the share of games that start from a crowded random position instead. They are short and
    decisive; without them a young network can settle into long, passive games that teach it nothing."""

    handicap_share: float = 0.1
    """With `balanced`: the share of games in which one side starts with its stones together and the other's are
    scattered. On a small board, where even games are drawn, only these teach how to attack."""

    central_share: float = 0.0
    """With `balanced`: the share of the balanced openings that have three to five stones in the central zones, as
    renju's opening procedures and Swap2 give them."""

    empty_share: float = 0.03
    """The share of games that start from the empty board whatever `openings` says, to teach the first moves."""

    restart_share: float = 0.0
    """The share of games that start from a late position of the previous game."""

    draw_moves: int = 20
    """Once a third of the board is full, a game counts as drawn if the searches of so many moves in a row have all
    valued it within 0.05 of even. 0 plays every game out."""

    max_moves: int = 0
    """A game with this many stones counts as drawn; 0 means no cap. A network learns to spend its threats before a
    cap, and then loses the games that go on, so prefer `draw_moves`."""

    opponent: str = ""
    """A fixed player to spar with, such as `alphabeta:depth=4,blunder=0.1`."""

    opponent_share: float = 0.25
    """The share of games against `opponent`, if there is one. Only the network's own moves are learned from."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 1, 1_000_000, "simulations", "fast_simulations", "round_moves")
        require_range(self, 1, 16_384, "parallel")
        require_range(self, 1, 256, "opening_stones", "opening_tries")
        require_range(self, 0, 1, "obvious_share", "sharp_share", "handicap_share", "empty_share", "opponent_share")
        require_range(self, 0, 1, "central_share")
        require_range(self, 0, 0.95, "fast_share", "restart_share")
        require_range(self, 0, 484, "draw_moves", "max_moves")
        require((self.openings == "file") == bool(self.opening_file), 'opening_file and openings = "file" go together')
        if self.opponent:
            parse_player(self.opponent)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplayConfig:
    """The replay buffer: the window of recent positions from which the learner samples."""

    window: int = 50_000_000
    """The most positions that are kept. It bounds the memory and the disk of the replay data, except that all of a
    teacher's games are kept during `teacher.steps`. `auto` is 50 million."""

    window_share: float = 0.33
    """Until the window is full, it holds only this share of all positions so far, the newest ones, since early games
    soon go stale. `auto` is 0.33. While both keys are `auto`, the share is lower for a time."""

    start: int = 500
    """How many positions are collected before the first learning step. It is also the window's smallest size."""

    keep_all: bool = False
    """Keep every game in the run folder, also those that have left the window."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 1, 10**9, "window")
        require_range(self, 0.01, 1, "window_share")
        require_range(self, 1, self.window, "start")


@dataclass(frozen=True, slots=True, kw_only=True)
class LearnerConfig:
    """How the network learns."""

    batch: int = 64
    """The batch size: the number of positions in one learning step."""

    reuse: float = 4.0
    """The replay ratio: how many positions the learner samples for each new position from self-play."""

    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    """Muon orthogonalises each layer's update, and leaves biases and outputs to AdamW. SGD has momentum."""

    rate: float = 0.015
    """The learning rate."""

    momentum: float = 0.9
    """The momentum of SGD and Muon, and AdamW's beta1."""

    weight_decay: float = 0.02
    """Decoupled for Muon and AdamW; an L2 penalty for SGD."""

    schedule: Literal["constant", "decay", "kl"] = "decay"
    """The learning-rate schedule. `decay` divides the rate by `sqrt(1 + steps / decay_steps)`. `kl` adapts the rate to
    keep each update's KL divergence near `kl_target`."""

    decay_steps: int = 1000
    """The time scale of the `decay` schedule, in learning steps."""

    kl_target: float = 0.02
    """For the `kl` schedule: the KL divergence wanted between the policy before an update and after it."""

    warmup_steps: int = 10
    """The number of steps over which the learning rate rises from 0 at the start."""

    update_steps: int = 24
    """The most learning steps in one update. KL divergence and explained variance are measured across each update."""

    average_steps: int = 500
    """The weights that play are a moving average over the last tenth of all steps, but over at most this many. With 1,
    the newest weights play."""

    value_target: Literal["result", "td", "td_leaf"] = "td"
    """What the value head learns. `result` is the game's result, `td` is TD(lambda) over the search's values, and
    `td_leaf` is TD(lambda) over the values at the ends of the search's main lines."""

    td_lambda: float = 0.8
    """The lambda of TD(lambda). With 1 the target is the game's result, and with 0 it is the search's own value."""

    value_weight: float = 4.0
    """The weight of the value loss, relative to the policy loss. Both are cross-entropies."""

    optimism: float = 0.95
    """The share of the policy loss that comes from the positions which turned out much better than the network's value.
    The policy thus leads the search to the wins that the value misses. With 0, all positions count alike."""

    distil: bool = False
    """Also train a small line network on this one's answers, and keep it as the run's `player.safetensors`. `auto`
    begins when the schedule makes the network too wide to play quickly on a CPU."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 2, 65_536, "batch")
        require_range(self, 0.01, 1000, "reuse", "value_weight")
        require_range(self, 1e-9, 10, "rate", "kl_target")
        require_range(self, 0, 1, "weight_decay", "td_lambda", "optimism")
        require_range(self, 0, 0.999, "momentum")
        require_range(self, 1, _MANY, "decay_steps", "warmup_steps", "update_steps", "average_steps")


@dataclass(frozen=True, slots=True, kw_only=True)
class GatingConfig:
    """AlphaGo Zero's evaluator: new weights go to self-play only by beating the present ones."""

    games: int = 0
    """Games in each challenge between the new weights and the present ones, played in pairs; 0 turns gating off."""

    threshold: float = 0.55
    """The share of the points that the new weights need."""

    interval: int = 1000
    """Learning steps between challenges."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 0, 100_000, "games")
        require_range(self, 0, 1, "threshold")
        require_range(self, 1, _MANY, "interval")


@dataclass(frozen=True, slots=True, kw_only=True)
class TeacherConfig:
    """What a run learns from besides its own search: another model's answers, or games from elsewhere. A new run
    starts with those games, and self-play displaces them as it goes on."""

    model: str = ""
    """A model file or run folder, or `net` for the shipped network. Its raw policy and value replace the targets of
    every position that the run stores. So any model can teach any other, with no earlier run: the student plays
    the games and the teacher labels them."""

    records: str = ""
    """A file or folder of game records. The moves played are the policy's targets."""

    replay: str = ""
    """An earlier run's folder, whose replay data any shape of network can learn from."""

    steps: int = 1000
    """Learning steps on the games of `records` or `replay` before self-play begins. Set `run.steps` to the same to
    learn from them alone."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 0, _MANY, "steps")


@dataclass(frozen=True, slots=True, kw_only=True)
class RatingConfig:
    """The games that measure the network's Elo rating during the run."""

    share: float = 0.04
    """The share of the time that goes to rating games; 0 turns them off."""

    anchors: tuple[str, ...] = ("alphabeta:depth=2", "alphabeta:depth=4", "alphabeta:depth=6")
    """Fixed players, the weakest first. A model meets them besides the run's earlier models, its parent and the shipped
    network. The list may change when a run resumes."""

    zero: str = ""
    """The fixed player whose rating is 0, such as `alphabeta:depth=2`. By default it is the shipped network, or the
    first anchor in a game that the shipped network has not learned."""

    games: int = 16
    """The fewest games in one match of a rating, played in pairs. A rating has a few matches, more if time allows."""

    simulations: int = 16
    """Simulations for each move of the network in rating games."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 0, 0.9, "share")
        require_range(self, 2, 100_000, "games")
        require_range(self, 1, 1_000_000, "simulations")
        require(bool(self.anchors), "anchors must name at least one player")
        require(len({parse_player(text).name for text in self.anchors}) == len(self.anchors), "anchors must differ")
        if self.zero:
            parse_player(self.zero)

    @property
    def players(self) -> dict[str, str]:
        """The PLAYER text of each fixed player, by name. The first is `zero`, if that is set."""
        return {parse_player(text).name: text for text in (self.zero, *self.anchors) if text}


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterConfig:
    """How the processes (MPI ranks) of a run share the work. A run in one process uses only `backlog_rounds`."""

    learners: int = 1
    """How many ranks learn, counting from rank 0; in a job with fewer ranks, all do. Each samples a part of a batch."""

    backlog_rounds: float = 8.0
    """Self-play pauses while the learner lags by this many rounds of positions from every thread. Rank 0's own
    self-play threads begin to pause sooner, at a quarter of this lag."""

    weights_seconds: float = 1.0
    """The fewest seconds that a rank waits before it fetches new weights again."""

    timeout_seconds: float = 120.0
    """A rank that is silent, or makes no progress, ends the job within this time."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 1, 4096, "learners")
        require_range(self, 0.01, 1000, "backlog_rounds")
        require_range(self, 0, 86_400, "weights_seconds")
        require_range(self, 2, 86_400, "timeout_seconds")


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """All settings of a run."""

    game: GameConfig = field(default_factory=GameConfig)
    run: RunConfig = field(default_factory=RunConfig)
    network: Architecture = field(default_factory=Architecture)
    search: SearchConfig = field(default_factory=SearchConfig)
    selfplay: SelfPlayConfig = field(default_factory=SelfPlayConfig)
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    learner: LearnerConfig = field(default_factory=LearnerConfig)
    gating: GatingConfig = field(default_factory=GatingConfig)
    teacher: TeacherConfig = field(default_factory=TeacherConfig)
    rating: RatingConfig = field(default_factory=RatingConfig)
    cluster: ClusterConfig = field(default_factory=ClusterConfig)
    scheduled: tuple[str, ...] = ()
    """The keys that are `auto`. The sections hold their first values, and `stages.py` gives the later ones."""


SECTIONS: dict[str, Any] = {each.name: each.type for each in fields(Config) if is_dataclass(each.type)}
