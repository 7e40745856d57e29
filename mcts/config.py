"""The settings of a search."""

from dataclasses import dataclass
from typing import Literal

from gomoku.errors import require_range
from gomoku.settings import check_types


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchConfig:
    """How one move of self-play is searched."""

    root: Literal["puct", "gumbel"] = "gumbel"
    """How the root spends its budget. Gumbel's sequential halving suits small budgets (Danihelka et al., 2022)."""

    c_puct: float = 1.25
    """Weight of the prior against the mean value; higher searches wider."""

    c_puct_growth: float = 0.0
    """At each node, `c_puct` grows by this times `log(1 + visits / 100)`."""

    fpu_reduction: float = 0.25
    """First-play urgency: an untried move is valued this far below its parent, times the square root of the total prior
    of the moves already tried."""

    policy_temperature: float = 1.0
    """The network's logits are divided by this; above 1 the search tries more moves."""

    use_uncertainty: bool = False
    """Weigh each value by how certain the network is of it, and search uncertain moves more. It takes a line network
    with `network.uncertainty` on a CPU, and otherwise changes nothing."""

    uncertainty_bonus: float = 0.25
    """With `use_uncertainty`: a move's score rises by this times the error that is expected below it, less the error
    that is expected below its parent."""

    considered: int = 8
    """Gumbel: the number of root moves that sequential halving starts from."""

    value_scale: float = 1.0
    """Gumbel: the policy target is `softmax(logits + (50 + most visits) * value_scale * q)`."""

    noise: Literal["root", "everywhere"] = "root"
    """Where Dirichlet noise is mixed into the priors. A Gumbel root has its own noise instead."""

    noise_weight: float = 0.25
    """The share of Dirichlet noise in the priors; 0 turns it off."""

    noise_alpha: float = 0.15
    """The concentration of Dirichlet noise; about 10 divided by the number of legal moves."""

    temperature: float = 1.0
    """PUCT: early moves are drawn in proportion to `visits ** (1 / temperature)`; 0 plays the most visited."""

    temperature_moves: int = 12
    """PUCT: once the board holds this many stones, the most visited move is played."""

    forced_moves: bool = True
    """Take a five, block a four, win with an open four, and answer an open three with blocks and fours only."""

    vcf_nodes: int = 50
    """How many fours the solver may try at each leaf, to prove a victory by continuous fours; 0 turns it off."""

    near: int = 2
    """Search only the points within this distance of a stone, and those that make a four. The other points are added
    once all of those are proven. 0 searches every point."""

    proofs: bool = True
    """Pass proven wins, losses and draws up the tree."""

    transpositions: bool = True
    """Share one node between move orders that reach the same position."""

    def __post_init__(self) -> None:
        check_types(self)
        require_range(self, 0.001, 100, "c_puct", "policy_temperature", "value_scale", "noise_alpha")
        require_range(self, 0, 10, "c_puct_growth", "fpu_reduction", "temperature", "uncertainty_bonus")
        require_range(self, 0, 1, "noise_weight")
        require_range(self, 1, 484, "considered")
        require_range(self, 0, 484, "temperature_moves")
        require_range(self, 0, 100_000, "vcf_nodes")
        require_range(self, 0, 5, "near")
