"""Two hosts, made as network namespaces joined by a veth pair. The second cannot see the first one's files."""

import os
import shutil
import subprocess

import pytest

from alphazero.training.run.metrics import read_metrics

pytestmark = pytest.mark.slow

FIRST, SECOND = "192.0.2.1", "192.0.2.2"

# What mpiexec takes for ssh. In a mount namespace of its own, an empty file system hides the folder `private`.
REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
export PMIX_HOSTNAME=$1  # Open MPI needs the hosts' names to differ.
shift
exec nsenter --net=/proc/{pid}/ns/net unshare --mount sh -c "mount -t tmpfs none '{private}' && $*"
"""


@pytest.fixture
def hosts():
    """The processes that hold the two namespaces, which vanish with them."""
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("it needs iproute2 and util-linux")
    if subprocess.run(
        ["unshare", "--net", "--mount", "ip", "link", "add", "type", "veth"], capture_output=True
    ).returncode:
        pytest.skip("it needs the right to make namespaces")
    command = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as second,
    ):
        assert first.stdout.readline() == second.stdout.readline() == b"\n"
        inside(first, f"ip link add wire type veth peer name wire netns {second.pid}")
        for host, address in ((first, FIRST), (second, SECOND)):
            inside(host, f"ip address add {address}/24 dev wire && ip link set wire up && ip link set lo up")
        # A link takes up to a second to run. A rank that finds only loopback listens there, and the job hangs.
        for host in (first, second):
            inside(host, "timeout 60 sh -c 'until ip link show wire | grep -q \"state UP\"; do sleep 0.05; done'")
        yield first, second


def inside(host, script):
    return subprocess.check_output(["nsenter", f"--net=/proc/{host.pid}/ns/net", "sh", "-c", script], text=True)


def test_a_run_spans_two_hosts_that_share_no_files(jobs, hosts):
    private, shell = jobs.folder / "private", jobs.folder / "remote-shell"
    private.mkdir()
    shell.write_text(REMOTE_SHELL.format(pid=hosts[1].pid, private=private))
    shell.chmod(0o755)
    (private / "openings.txt").write_text("c3d4\nb2c3\n")
    shutil.copy(os.path.join(os.path.dirname(__file__), "../../../configs/smoke.toml"), private / "mine.toml")
    if "--oversubscribe" in jobs.launcher:
        options = ["--mca", "plm_rsh_agent", shell, "--mca", "btl", "tcp,self", "--host", f"{FIRST}:1,{SECOND}:2"]
        options += ["-x", "PYTHONPATH", "-x", "MPI4PY_LIBMPI"]
    else:
        options = ["-launcher", "ssh", "-launcher-exec", shell, "-iface", "wire", "-hosts", f"{FIRST}:1,{SECOND}:2"]
    settings = ["selfplay.openings=file", "selfplay.opening_file=private/openings.txt", "run.games=40"]
    settings += [
        "cluster.learners=2",
        "cluster.weights_seconds=0",
        "cluster.backlog_rounds=1",
        "run.threads=1",
        "rating.share=0",
    ]
    job = jobs.start(
        *("nsenter", f"--net=/proc/{hosts[0].pid}/ns/net", *jobs.launcher, *options, "-n", 3, *jobs.rank),
        *("together,audit,blind,idle_leader", "private/mine.toml", "--run=private/run"),
        *(f"--set={each}" for each in settings),
        MPIR_CVAR_CH4_NETMOD="ofi",
        FI_PROVIDER="tcp",
        MASTER_ADDR=FIRST,
        GLOO_SOCKET_IFNAME="wire",
    )
    assert job.finish() == 0, job.output
    assert [jobs.notes("sees")[rank][0] for rank in range(3)] == [True, False, False]
    sent, report = jobs.notes("sent"), read_metrics(private / "run")[-1]
    assert report["games"] == len(sent[1]) + len(sent[2]) >= 40
    assert report["steps"] > 0
    # Weights cross the wire once: rank 2 has them from rank 1.
    assert {rank: set(asked) for rank, asked in jobs.notes("asked").items()} == {1: {0}, 2: {1}}
    (wire,) = [line for line in inside(hosts[1], "cat /proc/net/dev").splitlines() if "wire:" in line]
    assert int(wire.partition(":")[2].split()[0]) > (private / "run" / "model.safetensors").stat().st_size
