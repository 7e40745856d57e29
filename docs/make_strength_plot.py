"""Draws docs/images/strength.png: `python docs/make_strength_plot.py RUN RAPFI_COMMAND`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from alphazero import play_match
from alphazero.benchmarks.rapfi import TRIALS
from alphazero.nn.model import checkpoints, load_model
from alphazero.training.run.metrics import read_metrics

MINUTES, GAMES, SIMULATIONS, NODES = (1, 2, 4, 10), 60, 400, 30_000

run, rapfi, openings = Path(sys.argv[1]), sys.argv[2], TRIALS[0].openings
steps, seconds = zip(*((report["steps"], report["seconds"]) for report in read_metrics(run)), strict=True)
ages = {path: np.interp(load_model(path).trained["steps"], steps, seconds) / 60 for path in checkpoints(run)}
points = []
for wanted in MINUTES:
    path = min(ages, key=lambda path: abs(ages[path] - wanted))
    players = [f"net:model={path},sims={SIMULATIONS}", f"engine:cmd={rapfi},nodes={NODES}"]
    ours = play_match(players, games=GAMES, openings=openings).players[0]
    points.append((ages[path], 100 * ours.score, 100 * ours.score_low, 100 * ours.score_high))
    print("{:.1f} minutes: {:.0f}% ({:.0f}-{:.0f})".format(*points[-1]))

minutes, score, low, high = np.array(points).T
figure = Figure((6.4, 3), layout="constrained")
axes = figure.subplots()
axes.axhline(50, color="grey", linewidth=1)
axes.errorbar(minutes, score, (score - low, high - score), marker="o", capsize=3, color="#0072b2")
axes.set(xlim=(0, None), ylim=(0, 100), xlabel="minutes of training from nothing, on two CPU cores", ylabel="score, %")
axes.set_title(f"15x15, {SIMULATIONS} simulations against Rapfi at {NODES:,} nodes ({GAMES} games, 95%)", fontsize=10)
axes.grid(alpha=0.25)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(Path(__file__).parent / "images" / "strength.png", dpi=110)
