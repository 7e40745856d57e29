"""Make `.venv` and install Gomoku Zero in it, with the versions of constraints.txt. The Makefile calls this.

It must start on any Python 3, so that it can say which Python is needed.
"""

import argparse
import platform
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def main() -> int:
    """Install, and return an exit status."""
    parser = argparse.ArgumentParser(description="Install Gomoku Zero in .venv.")
    parser.add_argument("--play", action="store_true", help="install only what playing needs")
    parser.add_argument("--extras", default="", help="optional dependencies to add, such as test,mpi")
    options = parser.parse_args()
    reason = why_unsupported(platform.python_version(), platform.system(), platform.machine(), platform.mac_ver()[0])
    if reason:
        print("error:", reason, file=sys.stderr)
        return 1
    python = ".venv/Scripts/python" if platform.system() == "Windows" else ".venv/bin/python"
    pip = [str(ROOT / python), "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    steps = [[sys.executable, "-m", "venv", ".venv"]]
    if options.play:
        steps += [pip + requirements_of_playing(), [*pip, "--no-deps", "--editable", "."]]
    else:
        steps += [[*pip, "--editable", f".[{options.extras}]" if options.extras else "."]]
    return int(any(subprocess.call(step, cwd=ROOT) for step in steps))


def why_unsupported(python: str, system: str, machine: str, macos: str) -> str:
    """Return why the pinned packages have no wheels for a version of Python on a platform, or nothing if they have."""
    if not (3, 11) <= tuple(map(int, python.split(".")[:2])) <= (3, 14):
        return f"Python 3.11 to 3.14 is needed, and this is {python}; name another, as in `make PYTHON=python3.13`"
    if system == "Darwin" and machine != "arm64":
        return "PyTorch and ONNX Runtime are not built for Intel Macs; on Apple Silicon, use a Python built for arm64"
    if system == "Darwin" and int(macos.split(".")[0]) < 14:
        return f"macOS 14 or newer is needed, and this is {macos}"
    if (system, machine) not in (("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64"), ("Windows", "AMD64")):
        return f"{system} on {machine} is not supported: Linux on x86-64 or ARM64, macOS and Windows on x86-64 are"
    return ""


def requirements_of_playing() -> "list[str]":
    """Return the project's dependencies, less those that pyproject.toml lists under `not-for-playing`."""
    import tomllib  # Not at the top: an old Python lacks it.

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    left_out = settings["tool"]["gomoku-zero"]["not-for-playing"]
    return [each for each in settings["project"]["dependencies"] if re.split(r"[^\w.-]", each)[0] not in left_out]


if __name__ == "__main__":
    sys.exit(main())
