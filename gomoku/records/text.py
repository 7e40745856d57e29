"""Bytes to text, for files that were saved on any system."""

import codecs
import re
from contextlib import suppress

from gomoku.errors import GomokuError

_SGF_DECLARATION = re.compile(rb"(?>.*?\(\s*+;).*?(?<![A-Z])CA\s*+\[([-\w]{1,20})\]", re.DOTALL)
_XML_DECLARATION = re.compile(rb"""\s*+<\?xml[^>]*?encoding=["']([-\w]{1,20})["']""")


def decode(data: bytes, declared: str | None = None, *, encoding: str | None = None) -> str:
    """Return the text of a file, with LF line ends and no byte-order mark.

    `declared` is the encoding that the file claims; `encoding` is the user's, and overrides all else.
    """
    return clean(data.decode(encoding or encoding_of(data, declared), "replace"))


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """Return the declared encoding, by default UTF-8, if the bytes are text in it; else what chardet says."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode(declared or "utf-8")[:2]:
            return declared or "utf-8"
    import chardet  # It is slow to import, and most files are UTF-8.

    return chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"] or "utf-8"


def declared_encoding(data: bytes) -> str | None:
    """Return the encoding that SGF's `CA` or XML's header names, if Python has it. A byte-order mark comes first."""
    match = _XML_DECLARATION.match(data, 0, 4096) or _SGF_DECLARATION.match(data, 0, 4096)
    name = match[1].decode() if match and not data.startswith(codecs.BOM_UTF8) else ""
    # The name was just read as ASCII, which rules out such claims as UTF-16.
    return name if is_encoding(name) and b"CA".decode(name, "replace") == "CA" else None


def is_encoding(name: str) -> bool:
    """Whether Python has a codec of this name, and one that files are saved in."""
    try:
        b"\xff".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return "escape" not in name.lower() and "punycode" not in name.lower()


def check_encoding(name: str | None) -> None:
    """Refuse a user's choice that is no encoding."""
    if name is not None and not is_encoding(name):
        raise GomokuError(f"unknown encoding {name!r}; some are utf-8, gbk, big5, shift_jis and cp1251")


def clean(text: str) -> str:
    """Return `text` with LF line ends, and without byte-order marks or the end mark of DOS."""
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")
