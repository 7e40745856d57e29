"""The layout of a RenLib library, which its reader and its writer share.

After the header come the records of the tree, parents first. A record is a point's byte, a byte of flags, two more
bytes if `MORE` is set, and then its comment and its label, each ended by a zero and padded to an even length.
"""

MAGIC = b"\xffRenLib\xff"
HEADER = MAGIC + b"\x03\x04" + b"\xff" * 10
SIZE = 15
SIBLING, LEAF, OLD_COMMENT, MARKED, COMMENT, START, NO_MOVE, MORE = (0x80 >> bit for bit in range(8))
HAS_LABEL = b"\x00\x01"
TITLE_END = "\x08"
"""Parts a comment's first line from the rest."""
