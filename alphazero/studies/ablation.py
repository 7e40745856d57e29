"""Variants of a config, trained for equal CPU time and rated in one tournament."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from alphazero.arena.match import play_match
from alphazero.arena.standings import MatchResult
from alphazero.config.file import format_config, load_config
from alphazero.config.sections import Config
from alphazero.studies import figures
from alphazero.system.hardware import cores
from alphazero.training.run.metrics import read_metrics
from gomoku.errors import GomokuError, require
from gomoku.files import write_atomically

BASE = "base"

_PURE = (
    "search.forced_moves=false search.vcf_nodes=0 search.near=0 search.proofs=false search.transpositions=false "
    "search.root=puct network.kind=conv network.blocks=3 network.features=raw learner.value_target=result "
    "selfplay.openings=empty"
)
CLASSIC = (
    "puct-root: search.root=puct",
    "soft-targets: search.value_scale=0.3",
    "convolutions: network.kind=conv network.blocks=3",
    "raw-planes: network.features=raw",
    "no-solver: search.vcf_nodes=0",
    "no-near-limit: search.near=0",
    "result-target: learner.value_target=result",
    "td-leaf-target: learner.value_target=td_leaf",
    "random-openings: selfplay.openings=random",
    "empty-board: selfplay.openings=empty",
    "playout-caps: selfplay.fast_share=0.5 selfplay.simulations=44",
    "gating: gating.games=20 gating.interval=50",
    "adamw: learner.optimiser=adamw learner.rate=0.005",
    f"pure-alphazero: {_PURE}",
    "other-seed: run.seed=1",
)
"""The default variants. The last changes no method: it shows how far two runs differ by chance."""


def parse_variants(texts: Iterable[str]) -> dict[str, list[str]]:
    """Read each `NAME: SETTING...`, and add the unchanged config last."""
    variants: dict[str, list[str]] = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\w[\w.-]*)\s*:(.+)", text)
        if not match:
            raise GomokuError(f"a variant is 'NAME: section.key=value ...', got {text!r}")
        require(match[1] not in (*variants, BASE), f"the name {match[1]!r} is taken")
        try:
            variants[match[1]] = shlex.split(match[2])
        except ValueError as error:
            raise GomokuError(f"variant {match[1]}: {error}") from None
    return {**variants, BASE: []}


def run_ablation(
    source: str,
    settings: list[str],
    variants: Mapping[str, list[str]],
    out: Path,
    *,
    minutes: float,
    games: int,
    sims: int,
    say: Callable[[str], None],
) -> str:
    """Train and rate the variants in `out`, going on from what is there. Return the table."""
    require(games % 2 == 0, f"games must be even, as each opening is played with both colours; got {games}")
    fixed = ["run.threads=1", "run.device=cpu", "rating.share=0"]
    configs = {name: load_config(source, [*settings, *own, *fixed]) for name, own in variants.items()}
    _train_all(configs, out, minutes, say)
    size, rule, connect = configs[BASE].game.variants[0]
    say(f"playing {games * len(configs) * (len(configs) - 1) // 2:,} games")
    players = [f'net:name={name},sims={sims},model="{out / "runs" / name}"' for name in configs]
    match = out / f"match-{minutes:g}-minutes-{sims}-sims"
    result = play_match(players, games=games, size=size, rule=rule, connect=connect, out=match)
    table = _table(result, variants)
    write_atomically(out / "ablation.md", table.encode())
    write_atomically(out / "ablation.png", figures.png(figures.ablation(result.players)))
    return table


def _train_all(configs: Mapping[str, Config], out: Path, minutes: float, say: Callable[[str], None]) -> None:
    """Train one variant on each core, so that its wall-clock time is its CPU time."""
    (out / "runs").mkdir(parents=True, exist_ok=True)
    waiting, running = list(configs), dict[str, subprocess.Popen[bytes]]()
    try:
        while waiting or running:
            if waiting and len(running) < cores():
                name = waiting.pop()
                run, file = out / "runs" / name, out / "runs" / f"{name}.toml"
                left = minutes - max((report["seconds"] for report in read_metrics(run)), default=0) / 60
                text = format_config(configs[name]).encode()
                require(
                    not run.exists() or file.read_bytes() == text, f"{run} has other settings; choose another --out"
                )
                if left > minutes / 100:
                    say(f"training {name}")
                    write_atomically(file, text)
                    command = [
                        sys.executable,
                        "-m",
                        "alphazero",
                        "train",
                        f"{file}",
                        f"--run={run}",
                        f"--minutes={left}",
                    ]
                    running[name] = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
                continue
            time.sleep(0.1)
            for name in [name for name, process in running.items() if process.poll() is not None]:
                process = running.pop(name)
                complaint = process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
                require(process.returncode == 0, f"variant {name} failed: {complaint.removeprefix('error: ')}")
    finally:
        for process in running.values():
            process.terminate()
            process.communicate()


def _table(result: MatchResult, variants: Mapping[str, list[str]]) -> str:
    lines = ["| variant | games | score | Elo | 95% interval | verdict |", "|---|---|---|---|---|---|"]
    for each in sorted(result.players, key=lambda each: -each.score):
        low, high = each.elo_low or 0.0, each.elo_high or 0.0
        verdict = "better" if low > 0 else "worse" if high < 0 else "tie"
        compared = " | " if each.name == BASE else f"{low:+.0f} to {high:+.0f} | {verdict}"
        lines.append(f"| {each.name} | {each.games} | {each.score:.0%} | {each.elo or 0:+.0f} | {compared} |")
    lines += ["", *(f"- {name}: `{shlex.join(own)}`" for name, own in variants.items() if own)]
    return "\n".join(lines) + "\n"
