"""The settings of a job with several ranks."""

from dataclasses import dataclass

from gomoku.errors import require_range


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterConfig:
    """How ranks share the work. One process ignores it."""

    learners: int = 1
    """The ranks that learn, rank 0 first; in a smaller job, all. They split each batch between them."""

    backlog_rounds: float = 8.0
    """Self-play pauses while learning is this many rounds of every rank behind."""

    weights_seconds: float = 1.0
    """The least time between two sets of weights that a rank fetches."""

    timeout_seconds: float = 120.0
    """A rank that is silent, or makes no progress, ends the job within this time."""

    def __post_init__(self) -> None:
        require_range(self, 1, 4096, "learners")
        require_range(self, 0.01, 1000, "backlog_rounds")
        require_range(self, 0, 86_400, "weights_seconds")
        require_range(self, 2, 86_400, "timeout_seconds")
