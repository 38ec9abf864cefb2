"""Which encoding a text file is in: UTF-8, UTF-16, UTF-32 or Windows-1252.

Move strings are no language, so a statistical detector that is shown a whole file misjudges the short
ones, and UTF-16 without a byte order mark. JSON's rule needs no statistics, and finds the wide encodings
and the marks. That leaves chardet to choose between two, from the only bytes in which they differ.
"""

import json
import re
import statistics
from collections.abc import Iterator
from itertools import islice

import chardet

_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
SAMPLE_BLOCKS = 16


def unicode_form(start: bytes) -> str:
    """The encoding that a file's first bytes show. "utf-8" stands for any with one byte to an ASCII character."""
    by_first_character = json.detect_encoding(start)
    if by_first_character in _MARKED_ENCODINGS or not start:
        return by_first_character
    # The rule holds for an ASCII character, which the first need not be. Most are.
    return statistics.mode(json.detect_encoding(start[offset : offset + 2]) for offset in range(0, len(start), 2))


def narrow_encoding(blocks: Iterator[bytes]) -> str:
    """UTF-8 or Windows-1252, by the first of a file's blocks that are not all ASCII."""
    telling_blocks = list(islice((block for block in blocks if not block.isascii()), SAMPLE_BLOCKS))
    runs = _NOT_ASCII.findall(b"".join(telling_blocks))
    if len(telling_blocks) == SAMPLE_BLOCKS:
        runs.pop()  # it may end inside a character
    sample = b"".join(b" %s " % run for run in runs)
    return str(chardet.detect(sample, include_encodings=["utf-8", "cp1252"])["encoding"])
