"""Draws docs/images/strength.png: `python docs/make_strength_plot.py RUN`, for two hours of 15x15 on two cores."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from alphazero import play_match
from alphazero.nn.model import SHIPPED, checkpoints, load_model
from alphazero.training.run.metrics import read_metrics

MINUTES, GAMES, SIMULATIONS = (0.25, 1, 2, 5, 10, 20, 40, 80, 120), 800, 100

run = Path(sys.argv[1])
steps, seconds = zip(*((report["steps"], report["seconds"]) for report in read_metrics(run)), strict=True)
ages = {path: np.interp(load_model(path).trained["steps"], steps, seconds) / 60 for path in checkpoints(run)}
points = []
for wanted in MINUTES:
    path = min(ages, key=lambda path: abs(ages[path] - wanted))
    players = [f"net:name={name},model={model},sims={SIMULATIONS}" for name, model in (("net", SHIPPED), ("run", path))]
    result = play_match(players, games=GAMES, max_moves=150)
    ours = next(player for player in result.players if player.name == "run")
    scores = np.array([ours.score, ours.score_low, ours.score_high])
    points.append((ages[path], *(400 * np.log10(scores / (1 - scores)))))
    print("{:.2f} minutes: {:.0f} Elo ({:.0f} to {:.0f})".format(*points[-1]), flush=True)

minutes, elo, low, high = np.array(points).T
figure = Figure((6.4, 3), layout="constrained")
axes = figure.subplots()
axes.axhline(0, color="grey", linewidth=1)
axes.errorbar(minutes, elo, (elo - low, high - elo), marker="o", capsize=3, color="#0072b2")
axes.set(xscale="log", xlabel="minutes of training from nothing, on two CPU cores", ylabel="Elo")
axes.set_xticks(MINUTES, [f"{each:g}" for each in MINUTES])
axes.minorticks_off()
axes.set_title(f"15x15 against the general network, {SIMULATIONS} simulations each ({GAMES} games, 95%)", fontsize=10)
axes.grid(alpha=0.25)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(Path(__file__).parent / "images" / "strength.png", dpi=110)
