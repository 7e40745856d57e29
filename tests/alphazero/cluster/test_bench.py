import pytest

from alphazero.benchmarks.scaling import measure_scaling
from alphazero.benchmarks.stand_in import Speed, measure_devices
from alphazero.config.file import load_config

pytestmark = pytest.mark.slow


def test_scaling_is_measured_on_real_jobs(jobs):
    figures = measure_scaling(load_config("smoke", ["game.size=3", "game.connect=3"]), 2, 4)
    assert figures["speedup"] == figures["games_per_second"] / figures["one_worker_games_per_second"]
    assert figures["efficiency"] == figures["speedup"] / 2
    assert 5 <= figures["game_length"] <= 9
    assert min(figures[f"cpu_seconds_per_{name}"] for name in ("game", "weight_update")) >= 0
    assert 0 <= figures["waiting_core_share"] < 1


def test_each_sleeping_device_of_a_job_is_measured(jobs):
    figures = measure_devices(load_config("smoke", ["run.threads=2"]), 2, Speed(10_000, 10_000), 0.5)
    assert len(figures["devices"]) == 2
    assert all(0 <= device["busy_share"] <= 1 and device["limited_by"] for device in figures["devices"])
