"""The transposition table: proven bounds on scores, in buckets of two one-word entries.

    | tag: 47 bits | log2 of the work: 5 | lower bound + 32: 6 | 32 - upper bound: 6 |

It never gives a false hit. A position's code is a bijection of its key, and the tag is the code's
low 47 bits. A bucket serves one run of consecutive codes, and the table has enough buckets for a
run to be shorter than 2**47, so no two codes of a bucket share a tag.

An entry is read and written as one word, so threads that share the table can lose an
entry but never see half of one. An empty entry reads as the bounds -32 and 32, true of any position.
"""

from typing import TypeAlias

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import bit_length, inline, load, store
from c4oracle.solver.search.kernel.layout import BUCKET_BYTES, TABLES, TAG_BITS
from c4oracle.solver.search.kernel.vectors import Bits, minimum

Table: TypeAlias = tuple[int, int]
"""Its address and its number of buckets."""

TAG_MASK = (1 << TAG_BITS) - 1
ODD_MULTIPLIER = 0x1E3779B97F4A7C15


@inline
def folded(g: Geometry, key: Bits) -> Bits:
    """The smaller of a key and its mirror image's. The two positions have one score."""
    column = (1 << g.stride) - 1
    mirror = key & (column << g.stride * (g.width >> 1)) * (g.width & 1)
    for left in range(g.width >> 1):
        distance, mask = (g.width - 1 - 2 * left) * g.stride, column << left * g.stride
        mirror |= (key & mask) << distance | (key >> distance) & mask
    return minimum(key, mirror)


@inline
def code_of(g: Geometry, key: int) -> int:
    """Scatter a folded key. Multiplying by an odd number is a bijection modulo a power of two."""
    return (key * ODD_MULTIPLIER) & g.key_mask


@inline
def table_for(context: int, empty: int) -> Table:
    """The part of the table that holds positions with this many empty cells."""
    return load(context + TABLES + 16 * empty), load(context + TABLES + 16 * empty + 8)


@inline
def bucket_of(g: Geometry, table: Table, code: int) -> int:
    """The code's top 31 bits, read as a fraction, pick the bucket."""
    return table[0] + ((code << 63 - g.bits >> 32) * table[1] >> 31) * BUCKET_BYTES


@inline
def _matches(entry: int, code: int) -> bool:
    return (entry >> 17 ^ code) & TAG_MASK == 0


@inline
def recall(g: Geometry, table: Table, code: int) -> tuple[int, int]:
    """The lower and upper bound known for a position."""
    bucket = bucket_of(g, table, code)
    first, second = load(bucket), load(bucket + 8)
    entry = max(first & 0xFFF & -_matches(first, code), second & 0xFFF & -_matches(second, code))
    return (entry >> 6) - 32, 32 - (entry & 63)


@inline
def remember(g: Geometry, table: Table, code: int, low: int, high: int, nodes: int) -> None:
    """Narrow a position's entry, or replace the entry of its bucket that took less work."""
    bucket = bucket_of(g, table, code)
    first, second = load(bucket), load(bucket + 8)
    use_second = _matches(second, code) | (second & 0x1F000 < first & 0x1F000) & ~_matches(first, code)
    known = second if use_second else first
    known &= -_matches(known, code)
    work = max(min(bit_length(nodes), 31) << 12, known & 0x1F000)
    bounds = max((low + 32) << 6, known & 0xFC0) | max(32 - high, known & 63)
    store(bucket + 8 * use_second, code << 17 | work | bounds)
