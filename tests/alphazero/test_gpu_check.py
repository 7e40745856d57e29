"""The logic of `make gpu-check`, and of the measurements that stand in for a GPU."""

import json
import time
import zlib

import pytest

from alphazero.benchmarks import gpu_check
from alphazero.benchmarks.gpu_check import busy_finding, check, memory_finding
from alphazero.benchmarks.python_lock import locked_share
from alphazero.cli.main import main
from alphazero.config.file import load_config
from alphazero.nn.registered import register_network
from alphazero.system.stopwatch import Stopwatch
from alphazero.training.device import Usage


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lines", "gpu_check"])
def test_every_check_runs_on_a_cpu(monkeypatch, kind):
    monkeypatch.setattr("alphazero.training.race._SECONDS", 0)
    register_network("gpu_check", gpu_check.UsersModule)
    # After fewer games the policy is so flat that rounding decides which move is best.
    settings = ["run.games=200", "run.device=cpu", "run.threads=1", "run.report_seconds=0", "rating.games=2"]
    config = load_config("smoke", [*settings, f"network.kind={kind}"])
    busy, *others = check(config, None, ratings=2)
    assert "busy, limited by" in busy.text
    assert [finding.holds for finding in others] == [True] * 5, others


@pytest.mark.parametrize(("own", "driver", "text"), [(0.9, None, "90% busy,"), (0.3, 0.2, "30% busy (20% by nvidia")])
def test_the_busy_share_is_reported_by_both_clocks_and_fails_no_fast_device(own, driver, text):
    line = {"device_busy_share": own, "utilisation": driver, "limited_by": "threads"}
    start = {**line, "device_busy_share": 0.0, "seconds": 0, "steps": 0, "positions": 0}
    reports = [start, *({**line, "seconds": n, "steps": n, "positions": n} for n in range(1, 6))]
    assert busy_finding(reports).holds
    assert text in busy_finding(reports).text
    assert not busy_finding(reports[:2]).holds


def test_memory_may_settle_but_not_grow():
    assert memory_finding([1 << 28, *[1 << 30] * 19]).holds
    assert not memory_finding([(1 << 30) + (rating << 23) for rating in range(20)]).holds


@pytest.mark.parametrize(("gpus", "holds", "status"), [(0, True, 1), (1, False, 1), (1, True, 0)])
def test_it_fails_without_a_gpu_or_with_any_finding(monkeypatch, gpus, holds, status):
    kinds = []
    monkeypatch.setattr(gpu_check, "count_gpus", lambda: gpus)
    monkeypatch.setattr("torch.cuda.get_device_name", str)
    monkeypatch.setattr(gpu_check, "check", lambda config, _: kinds.append(config.network.kind) or [(holds, "")])
    assert gpu_check.main() == status
    assert kinds == ["conv", "lines", "gpu_check"] * gpus


@pytest.mark.parametrize(
    ("shares", "limit"),
    [
        (Usage(busy=0.9, paused=0.5), "device"),
        (Usage(busy=0.5, paused=0.5, cpu=1), "rating"),
        (Usage(busy=0.5, cpu=0.9), "cores"),
        (Usage(busy=0.5, cpu=0.3), "threads"),
    ],
)
def test_what_limits_a_rank(shares, limit):
    assert shares.limit("rating") == limit


def test_a_stopwatch_counts_overlapping_work_once(monkeypatch):
    watch, now = Stopwatch(), [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    with watch:
        now[0] = 1
        with watch:
            now[0] = 3
        assert watch.seconds == 3
    now[0] = 10
    assert watch.seconds == 3


def test_pythons_lock_is_held_by_python_and_not_by_compiled_code():
    data = bytes(1 << 22)
    free = locked_share(lambda: zlib.compress(data), 0.1)
    assert free is None or free < 0.5


def test_bench_trains_on_a_sleeping_device(capsys):
    assert main(["bench", "smoke", "--devices", "1", "--seconds", "0.4", "--set", "run.threads=2", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    (device,) = figures["devices"]
    assert 0 <= device["busy_share"] == figures["device_busy_share"] <= 1
    assert device["limited_by"]
