import pytest

from alphazero.cluster.environment import Launch, find_launch
from alphazero.cluster.learners import open_rendezvous
from alphazero.config.file import load_config
from alphazero.training import placement
from alphazero.training.placement import Cores, Placement, Race, place_rank, share_cores
from alphazero.training.plan import plan_run
from gomoku.errors import GomokuError


@pytest.fixture(autouse=True)
def rates(monkeypatch):
    """What each device evaluates in a second, in place of a timing."""
    rates = {"cuda:0": 90_000, "cuda:1": 90_000, "cpu": 3_000}
    monkeypatch.setattr(placement, "evaluation_rate", lambda *work: rates[work[-2]])
    monkeypatch.setattr(placement, "gpu_uuid", str)
    return rates


def cores(first, end, quota=None):
    return Cores(frozenset(range(first, end)), quota or end - first)


@pytest.mark.parametrize(
    ("hosts", "claims", "expected"),
    [
        pytest.param("aaa", [cores(0, 8)] * 3, [3, 3, 2], id="unbound ranks split the host"),
        pytest.param("aa", [cores(0, 4), cores(4, 8)], [4, 4], id="bound ranks keep their cores"),
        pytest.param("aab", [cores(0, 8)] * 3, [4, 4, 8], id="hosts are apart"),
        pytest.param("aa", [cores(0, 64, quota=4)] * 2, [2, 2], id="a quota is split"),
        pytest.param("aaa", [cores(0, 2)] * 3, [1, 1, 1], id="too many ranks get one each"),
    ],
)
def test_cores_are_shared(hosts, claims, expected):
    assert share_cores(hosts, claims) == expected


def test_ranks_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr("alphazero.nn.backend.count_gpus", lambda: 2)
    monkeypatch.setattr(placement, "count_gpus", lambda: 2)
    placements = [place_rank(load_config("gpu15"), rank, 16)[:2] for rank in range(3)]
    assert placements == [("cuda:0", 10), ("cuda:1", 10), ("cuda:0", 10)]
    assert place_rank(load_config("smoke", ["run.device=cuda:1"]), 0, 2)[:2] == ("cuda:1", 2)
    assert place_rank(load_config("smoke", ["run.device=cpu"]), 1, 16)[:2] == ("cpu", 16)


@pytest.mark.parametrize(("on_cores", "device", "name"), [(3_000, "cuda:0", "GPU"), (352_000, "cpu", "cores")])
def test_auto_takes_the_faster_device_and_says_so(monkeypatch, rates, on_cores, device, name):
    monkeypatch.setattr(placement, "count_gpus", lambda: 1)
    monkeypatch.setattr(placement, "has_gpu", lambda: True)
    rates["cpu"], config = on_cores, plan_run("gpu15", None, [], "net").config
    found = place_rank(config, 0, 16)
    assert (config.network.kind, found.device, found.warning) == ("lines", device, "")
    assert (
        f"takes the {name}: the network evaluates 90,000 positions a second on the GPU and {on_cores:,}" in found.choice
    )


def test_a_rank_follows_the_race_of_the_whole_job_and_a_named_device_has_none(monkeypatch, rates):
    monkeypatch.setattr(placement, "count_gpus", lambda: 1)
    rates.clear()
    assert place_rank(load_config("gpu15"), 0, 16, race=Race.total([Race(10, 9), Race(10, 12), Race()])).device == "cpu"
    assert place_rank(load_config("smoke", ["run.device=cuda"]), 0, 16)[::6] == ("cuda:0", "")


@pytest.mark.parametrize(
    ("preset", "device", "gpus", "torch_state", "reason"),
    [
        ("gpu15", "auto", 0, "cpu build", "built without CUDA"),
        ("gpu15", "auto", 0, "old driver", "cannot start CUDA: The NVIDIA driver is too old"),
        ("gpu15", "auto", 0, "hidden", "CUDA_VISIBLE_DEVICES= hides it"),
        ("gpu15", "cpu", 1, "works", "run.device is cpu"),
        ("gpu15", "auto", 8, "works", "ONLY 1 OF THIS MACHINE'S 8 GPUS WILL WORK: it runs 1 rank"),
    ],
)
def test_idle_gpus_are_named_with_the_reason(monkeypatch, preset, device, gpus, torch_state, reason):
    def start():
        raise RuntimeError("The NVIDIA driver\nis too old")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if torch_state == "hidden" else "0")
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: torch_state != "cpu build")
    monkeypatch.setattr("torch.cuda.is_available", lambda: torch_state == "works")
    monkeypatch.setattr("torch.cuda.init", start)
    monkeypatch.setattr("alphazero.nn.backend.count_gpus", lambda: gpus)
    monkeypatch.setattr(placement, "count_gpus", lambda: gpus)
    monkeypatch.setattr(placement, "has_gpu", lambda: True)
    assert reason in place_rank(load_config(preset, [f"run.device={device}"]), 0, 16).warning


@pytest.mark.parametrize(
    ("devices", "nccl"),
    [
        pytest.param([("cuda:0", "a"), ("cuda:1", "b")], True, id="a GPU each"),
        pytest.param([("cuda:0", "a"), ("cuda:0", "b")], True, id="a GPU each, from a scheduler"),
        pytest.param([("cuda:0", "a"), ("cuda:0", "a")], False, id="one GPU for both"),
        pytest.param([("cuda:0", "a"), ("cuda:1", "a")], False, id="one GPU under two numbers"),
        pytest.param([("cpu", ""), ("cpu", "")], False, id="CPUs"),
    ],
)
def test_learners_on_one_host_meet_on_loopback_and_use_nccl_where_it_works(monkeypatch, devices, nccl):
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: True)
    rendezvous, listener = open_rendezvous(
        load_config("smoke"), "aa", [Placement(name, 1, 0, seen) for name, seen in devices]
    )
    with listener:
        assert (listener.getsockname()[0], rendezvous.nccl) == ("127.0.0.1", nccl)


@pytest.mark.parametrize(
    ("hosts", "devices", "message"),
    [("ab", ["cpu"] * 2, "set MASTER_ADDR"), ("aa", ["cpu", "cuda:0"], "have none"), ("a" * 17, ["cpu"] * 17, "batch")],
)
def test_learners_that_cannot_work_together_are_refused(monkeypatch, hosts, devices, message):
    monkeypatch.setenv("MASTER_ADDR", "127.0.1.1")
    with pytest.raises(GomokuError, match=message):
        open_rendezvous(load_config("smoke"), hosts, [Placement(device, 1, 0, "") for device in devices])


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        pytest.param({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, None, id="a batch script itself"),
        pytest.param({"PMI_RANK": "0", "PMI_SIZE": "1"}, None, id="one rank"),
        pytest.param({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8"}, Launch(3, 8), id="srun"),
        pytest.param(
            {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "PMI_RANK": "5", "PMI_SIZE": "8"},
            Launch(5, 8),
            id="mpiexec in an allocation",
        ),
        pytest.param({"PMIX_RANK": "2"}, Launch(2, None), id="a launcher that gives no size"),
    ],
)
def test_the_launcher_is_recognised(monkeypatch, variables, expected):
    monkeypatch.setattr("os.environ", variables)
    assert find_launch() == expected
