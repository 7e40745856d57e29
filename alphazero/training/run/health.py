"""Signs that a run is going wrong, each with its likely cause and the setting to change."""

from collections import deque
from statistics import fmean

import numpy as np

from alphazero.config.sections import Config
from alphazero.data.games import Games

GAMES = 500
_ENOUGH_GAMES = 200
_UPDATES = 10
_ENOUGH_STEPS = 100
_FROZEN_UPDATES = 3
_FROZEN_KL, _SLOW_KL = 1e-7, 1e-4
"""The KL divergences across an update below which it has changed nothing but rounding, and very little."""


class Health:
    """Watches the latest games and updates."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._games: deque[tuple[int, int, int]] = deque(maxlen=GAMES)
        self._updates: deque[dict[str, float]] = deque(maxlen=_UPDATES)

    def see_games(self, games: Games) -> None:
        """Take in finished games."""
        moves = (each.tobytes() for each in np.split(games["move"], games.bounds("ply")[1:-1]))
        keys = map(hash, zip(games["size"].tolist(), games["rule"].tolist(), moves, strict=False))
        self._games.extend(zip(games["result"].tolist(), games["length"].tolist(), keys, strict=True))

    def see_update(self, metrics: dict[str, float]) -> None:
        """Take in what `Learner.update` returned."""
        if "kl" in metrics:  # It was probed.
            self._updates.append(metrics)

    @property
    def is_frozen(self) -> bool:
        """Whether the latest updates have left the policy as it was."""
        return len(self._updates) >= _FROZEN_UPDATES and all(abs(update["kl"]) < _FROZEN_KL for update in self._updates)

    def game_metrics(self) -> dict[str, float]:
        """Describe the latest games. Black's share is of the games that somebody won."""
        if not self._games:
            return {}
        results, lengths, keys = zip(*self._games, strict=True)
        decided = len(results) - results.count(0)
        return {
            "game_length": fmean(lengths),
            "black_share": results.count(1) / decided if decided else 0.5,
            "draw_share": results.count(0) / len(results),
            "duplicate_share": 1 - len(set(keys)) / len(keys),
        }

    def warnings(self, steps: int) -> dict[str, str]:
        """Return a message for each problem that shows now, under a name for that problem."""
        found, games, selfplay = {}, self.game_metrics(), self._config.selfplay
        vary = 'set selfplay.openings = "balanced"'
        if selfplay.openings == "balanced":
            vary = "raise selfplay.opening_tries and selfplay.opening_stones"
        if len(self._games) >= _ENOUGH_GAMES:
            share = games["black_share"]
            if max(share, 1 - share) > 0.9 and games["draw_share"] < 0.5:
                found["collapse"] = (
                    f"{'black' if share > 0.5 else 'white'} wins {max(share, 1 - share):.0%} of the games, in "
                    f"{games['game_length']:.0f} moves: the openings are one-sided and teach little; {vary}"
                )
            if games["duplicate_share"] > 0.3:
                found["duplicates"] = f"{games['duplicate_share']:.0%} of the games are repeats; {vary}"
            if games["draw_share"] > 0.95:
                found["draws"] = (
                    f"{games['draw_share']:.0%} of the games are drawn, so there is little left to learn from them; "
                    'set selfplay.openings = "random", or raise game.size, selfplay.draw_moves or selfplay.max_moves'
                )
        if self.is_frozen:
            found["frozen"] = (
                "the network has not learned: its updates leave the policy as it was, at a learning rate of "
                f"{self._updates[-1]['learning_rate']:.2g}; raise learner.rate"
            )
        elif steps >= _ENOUGH_STEPS and len(self._updates) == _UPDATES:
            mean = {name: fmean(update[name] for update in self._updates) for name in self._updates[0]}
            if mean["value_spread"] < 0.01 and mean["target_spread"] > 0.1:
                advice = "raise" if mean["kl"] < _SLOW_KL else "lower"
                found["constant value"] = f"the value head gives every position the same value; {advice} learner.rate"
            # Smaller boards are drawn even with good play.
            large = min(variant.size for variant in self._config.game.variants) >= 13
            if (
                large
                and len(self._games) >= _ENOUGH_GAMES
                and games["draw_share"] > 0.4
                and mean["value_spread"] < 0.15
            ):
                found["passive"] = (
                    f"{games['draw_share']:.0%} of the games are drawn and the values are flat: both sides only block; "
                    "raise selfplay.sharp_share and learner.td_lambda, or start with --init net"
                )
            if mean["kl"] > 1:
                found["unstable"] = f"each update changes the policy by a KL of {mean['kl']:.1f}; lower learner.rate"
        return found
