"""Bytes to text, for files that were saved on any system."""

import codecs
import re
from contextlib import suppress

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE = 1 << 16
_HIGH_PAIR = re.compile(rb"[\x81-\xfe].", re.DOTALL)


def decode(data: bytes, declared: str | None = None) -> str:
    """Return the text of a file, with LF line ends and no byte-order mark.

    Reads UTF-8, UTF-16, UTF-32, GBK and Windows-1252. `declared` is the encoding that the file claims. Such claims
    are often false, so it counts only if the bytes fit it and are not UTF-8.
    """
    return clean(_decode(data, declared))


def clean(text: str) -> str:
    """Return `text` with LF line ends, and without byte-order marks or the end mark of DOS."""
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")


def _decode(data: bytes, declared: str | None) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    sample = data[:_SAMPLE].rstrip(b"\0")
    if sample.count(0) > len(sample) // 4:
        return data.decode("utf-16-be" if sample[::2].count(0) > sample[1::2].count(0) else "utf-16-le", "replace")
    for encoding in filter(None, ["utf-8", declared, "gb18030" if _looks_chinese(data) else None]):
        with suppress(LookupError, ValueError):
            return data.decode(encoding)
    return data.decode("cp1252", "replace")


def _looks_chinese(data: bytes) -> bool:
    # An accented letter and the byte after it are valid GBK too, which would swallow the bracket of `PB[José]`.
    # But accents mostly stand alone, and never before a backslash; and letters begin at 0xC0.
    pairs = [match[0] for match, _ in zip(_HIGH_PAIR.finditer(data), range(_SAMPLE), strict=False)]
    chinese = sum(second >= 0x80 or second == ord("\\") or first <= 0x90 for first, second in pairs)
    return 2 * chinese >= len(pairs)
