"""Whether the kernels still implement the PyTorch module. This reads the module's source, and imports no torch.

After any edit of the module's code, the line network learns and plays in PyTorch alone. To make a change permanent,
change the kernels to match until the tests that compare the two pass, and then put the new fingerprint here.
"""

import hashlib
import re
from pathlib import Path

IMPLEMENTED = "df3e95e243c9f612"
"""The `fingerprint` of the code that the kernels implement."""

_DEFINITION = [Path(__file__).parents[1] / name for name in ("network.py", "windows.py")]


def kernels_match_module() -> bool:
    """Whether the kernels may stand in for the module."""
    return fingerprint("".join(path.read_text("utf-8") for path in _DEFINITION)) == IMPLEMENTED


def fingerprint(source: str) -> str:
    """Hash Python source, apart from its docstrings, comments and blank lines."""
    code = re.sub(r'""".*?"""|#[^\n]*', "", source, flags=re.DOTALL)
    lines = filter(None, map(str.rstrip, code.splitlines()))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
