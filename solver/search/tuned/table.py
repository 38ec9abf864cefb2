"""The transposition table: proven bounds on scores, in buckets of two one-word entries.

    | tag: 47 bits | log2 of the work: 5 | lower bound + 32: 6 | 32 - upper bound: 6 |

It never gives a false hit. A position's code is a bijection of its key, and the tag is the code's
low 47 bits. A bucket serves one run of consecutive codes, and the table has enough buckets for a
run to be shorter than 2**47, so no two codes of a bucket share a tag.

An entry is read and written as one word, so threads that share the table can lose an
entry but never see half of one. An empty entry reads as the bounds -32 and 32, true of any position.
"""

from typing import NamedTuple

from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import bit_length, inline
from c4oracle.solver.search.tuned.layout import BUCKET_CHOICE_BITS, TAG_BITS
from c4oracle.solver.search.tuned.vectors import Bits, minimum
from c4oracle.solver.search.tuned.views import Context, View, buckets_at

# An entry's fields. A larger value in either bound's field is a tighter bound.
_BOUND_BITS = 6
_BOUND_BIAS = 32
_WORK_BITS = 5
_MOST_WORK = (1 << _WORK_BITS) - 1

_LOW_SHIFT = _BOUND_BITS
_WORK_SHIFT = _LOW_SHIFT + _BOUND_BITS
_TAG_SHIFT = _WORK_SHIFT + _WORK_BITS

_HIGH_FIELD = (1 << _BOUND_BITS) - 1
_LOW_FIELD = _HIGH_FIELD << _LOW_SHIFT
_BOUND_FIELDS = _LOW_FIELD | _HIGH_FIELD
_WORK_FIELD = _MOST_WORK << _WORK_SHIFT
_TAG_MASK = (1 << TAG_BITS) - 1

_LONGEST_CODE = 63
_ODD_MULTIPLIER = 0x1E3779B97F4A7C15


class Table(NamedTuple):
    """A row of buckets."""

    address: int
    buckets: int


class Bounds(NamedTuple):
    """A position's score is at least `low` and at most `high`."""

    low: int
    high: int


@inline
def folded(board: Geometry, key: Bits) -> Bits:
    """The smaller of a key and its mirror image's. The two positions have one score."""
    first_column = (1 << board.stride) - 1
    half_width = board.width // 2
    middle_column = (first_column << (half_width * board.stride)) if board.width % 2 else 0
    mirror = key & middle_column
    for left in range(half_width):
        right = board.width - 1 - left
        distance = (right - left) * board.stride
        left_column = first_column << (left * board.stride)
        mirror |= ((key & left_column) << distance) | ((key >> distance) & left_column)
    return minimum(key, mirror)


@inline
def code_of(board: Geometry, folded_key: int) -> int:
    """Scatter a key. Multiplying by an odd number is a bijection modulo a power of two."""
    return (folded_key * _ODD_MULTIPLIER) & board.key_mask


@inline
def table_for(context: Context, horizon: int) -> Table:
    """The table for nodes this far from their deadline. One position may be in both, and each entry is true of it."""
    table = context.tables[horizon]
    return Table(table.address, table.buckets)


@inline
def bucket_of(board: Geometry, table: Table, code: int) -> View:
    """A code's bucket. Its top bits, read as a fraction, tell how far along the table that is."""
    left_aligned = code << (_LONGEST_CODE - board.bits)
    fraction = left_aligned >> (_LONGEST_CODE - BUCKET_CHOICE_BITS)
    index = (fraction * table.buckets) >> BUCKET_CHOICE_BITS
    return buckets_at(table.address)[index]


@inline
def _matches(entry: int, code: int) -> bool:
    tag = entry >> _TAG_SHIFT
    return ((tag ^ code) & _TAG_MASK) == 0


@inline
def _if_matching(entry: int, code: int) -> int:
    """The entry if it is this code's, or else an empty one. A branch here would often be mispredicted."""
    all_ones_if_matching = -_matches(entry, code)
    return entry & all_ones_if_matching


@inline
def recall(board: Geometry, table: Table, code: int) -> Bounds:
    """What is known of a position's score."""
    bucket = bucket_of(board, table, code)
    from_first = _if_matching(bucket[0], code) & _BOUND_FIELDS
    from_second = _if_matching(bucket[1], code) & _BOUND_FIELDS
    fields = max(from_first, from_second)
    return Bounds(low=(fields >> _LOW_SHIFT) - _BOUND_BIAS, high=_BOUND_BIAS - (fields & _HIGH_FIELD))


@inline
def remember(board: Geometry, table: Table, code: int, bounds: Bounds, nodes: int) -> None:
    """Narrow a position's entry, or replace the entry of its bucket that took less work."""
    bucket = bucket_of(board, table, code)
    first = bucket[0]
    second = bucket[1]
    second_is_cheaper = (second & _WORK_FIELD) < (first & _WORK_FIELD)
    use_second = _matches(second, code) | (second_is_cheaper & ~_matches(first, code))
    known = _if_matching(second if use_second else first, code)

    work = min(bit_length(nodes), _MOST_WORK)
    work_field = max(work << _WORK_SHIFT, known & _WORK_FIELD)
    low_field = max((bounds.low + _BOUND_BIAS) << _LOW_SHIFT, known & _LOW_FIELD)
    high_field = max(_BOUND_BIAS - bounds.high, known & _HIGH_FIELD)
    bucket[use_second] = (code << _TAG_SHIFT) | work_field | low_field | high_field
