"""What this process may use."""

import os
import platform
import re
import shutil
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path


def cores() -> int:
    """Return the cores that this process may use, allowing for affinity and a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # No cgroup, or the quota is "max".
        return count
    return max(1, min(count, round(quota / period)))


def processor_name() -> str:
    """Return the name of this machine's processor, or its architecture where the system tells no more."""
    about = Path("/proc/cpuinfo")
    named = about.exists() and re.search(r"model name\s*: (.+)", about.read_text(errors="replace"))
    return named[1] if named else platform.processor() or platform.machine()


def may_have_gpu() -> bool:
    """Whether it is worth importing torch, which takes seconds, to look for a GPU."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    driver = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))) or shutil.which("nvidia-smi")
    return bool(driver and find_spec("torch")) and not metadata.version("torch").endswith("+cpu")
