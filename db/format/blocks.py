"""Blocks: runs of sorted keys with their scores, as compressed bytes. See db/format/README.md."""

import hashlib
import struct
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Mask, Scores, slices
from c4oracle.solver.games import game_for
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

BLOCK_SIZE = 1 << 15
CHECKSUM_BYTES = 16
BARE_WIN = 100
"""What a cache stores for a win whose length was not searched; its negative for such a loss."""

_HEADER = struct.Struct("<III")  # positions, distinct gaps, bytes of the frame of keys
_GAP_BYTES = 8
_INDEX_BYTES = 2
_MOST_KEY_BYTES = (_GAP_BYTES + _INDEX_BYTES) * BLOCK_SIZE
_COMPRESSION_LEVEL = 12  # higher levels take three times as long to save 1%
_PLAIN_LEVEL = 1
_PLAIN = 0  # as the count of distinct gaps, it marks a plain block
_KEYS_AT_ONCE = 4096  # pieces that stay in the cache and the allocator's heap take half the time


class Block(NamedTuple):
    """Keys, each with its score or NO_SCORE."""

    keys: Keys
    scores: Scores

    def part(self, rows: slice | Mask | Integers) -> "Block":
        """Some of the keys, with their scores."""
        return Block(self.keys[rows], self.scores[rows])

    def solved(self) -> "Block":
        """The keys that have a score."""
        return self.part(self.scores != NO_SCORE)

    def places(self, keys: Keys) -> Integers:
        """The row of each key in a sorted block that is not empty. An absent key gets another key's row."""
        return self.keys[:-1].searchsorted(keys)

    def scores_of(self, keys: Keys) -> Scores:
        """The score of each key in a sorted block that is not empty, and NO_SCORE for an absent key."""
        places = self.places(keys)
        return np.where(self.keys[places] == keys, self.scores[places], NO_SCORE)

    def score_of(self, key: int) -> int:
        """`scores_of` for one key."""
        keys = self.keys.data
        place = bisect_left(keys, key, hi=len(keys) - 1)
        return self.scores.data[place] if keys[place] == key else NO_SCORE


EMPTY = Block(np.empty(0, np.int64), np.empty(0, np.int8))


def joined(parts: Sequence[Block]) -> Block:
    """One part after another, unsorted."""
    keys = np.concatenate([part.keys for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    return Block(keys, scores)


def is_exact(scores: Scores) -> Mask:
    """Where a stored score is neither a bare result nor NO_SCORE."""
    return (scores > -MAX_SCORE) & (scores < MAX_SCORE)


def vagueness(scores: Scores) -> NDArray[np.int16]:
    """Lowest for an exact score, then a bare result, then NO_SCORE."""
    return np.maximum(np.abs(scores.astype(np.int16)), MAX_SCORE)


def more_exact(first: Scores, second: Scores) -> Scores:
    """For each position, the more exact of two stored scores."""
    return np.where(vagueness(second) < vagueness(first), second, first)


def merged(old: Block, new: Block) -> Block:
    """`most_exact` of two blocks that are sorted and distinct, without a sort."""
    if not len(old.keys) or not len(new.keys):
        return old if len(old.keys) else new
    is_added = old.keys[old.places(new.keys)] != new.keys
    added_before = np.cumsum(is_added) - is_added
    rows = old.keys.searchsorted(new.keys) + added_before
    is_old = np.ones(len(old.keys) + np.count_nonzero(is_added), np.bool_)
    is_old[rows[is_added]] = False
    whole = Block(np.empty(len(is_old), np.int64), np.full(len(is_old), NO_SCORE, np.int8))
    whole.keys[is_old] = old.keys
    whole.scores[is_old] = old.scores
    whole.keys[rows] = new.keys
    whole.scores[rows] = more_exact(whole.scores[rows], new.scores)
    return whole


def most_exact(parts: Sequence[Block]) -> Block:
    """Join and sort by key, keeping the most exact score of each."""
    whole = joined(parts)
    whole = whole.part(np.lexsort((vagueness(whole.scores), whole.keys)))
    is_first = np.diff(whole.keys, prepend=0) != 0
    return whole.part(is_first)


def checksum(data: bytes) -> bytes:
    """The start of the SHA-256."""
    return hashlib.sha256(data).digest()[:CHECKSUM_BYTES]


def compress(data: bytes, level: int = _COMPRESSION_LEVEL) -> bytes:
    """One zstd frame."""
    return zstandard.ZstdCompressor(level).compress(data)


def decompress(frame: bytes, limit: int) -> bytes:
    """The content of a zstd frame. Raises DamageError if it is unreadable, or longer than `limit` bytes."""
    return decompress_each([frame], limit)[0]


def decompress_each(frames: Sequence[bytes], limit: int) -> list[bytes]:
    """`decompress` for several frames."""
    decompressor = zstandard.ZstdDecompressor()  # one for each call, because one that threads share can crash
    try:
        # zstd ignores its own limit for a frame that states its size.
        if not all(0 <= zstandard.frame_content_size(frame) <= limit for frame in frames):
            raise DamageError("a compressed frame has the wrong size")
        return [decompressor.decompress(frame) for frame in frames]
    except zstandard.ZstdError as error:
        raise DamageError(f"a compressed frame is unreadable ({error})") from None


class Encoded(NamedTuple):
    """A block's bytes, and how many of its positions have a score."""

    data: bytes
    solved: int


def encode(board: Board, block: Block, same_keys: bytes | None = None) -> Encoded:
    """Encode sorted keys of one ply. `same_keys` is an encoded block whose keys need not be compressed again."""
    key_part = same_keys[: _start_of_scores(same_keys)] if same_keys else _encode_keys(block.keys)
    stored = block.scores[_has_stored_score(board, block.keys)]
    unsolved = int(np.count_nonzero(stored == NO_SCORE))
    return Encoded(key_part + compress(stored.tobytes()), solved=len(block.keys) - unsolved)


def decode(board: Board, ply: int, data: bytes) -> Block:
    """The inverse of `encode` and of `encode_plain`. Raises DamageError for bytes that are no block."""
    try:
        _, gap_count, _ = _HEADER.unpack_from(data)
        if gap_count == _PLAIN:
            return decode_plain(data)
        keys = _decode_keys(data)
        stored = decompress(data[_start_of_scores(data) :], BLOCK_SIZE)
        win_in_one = (board.cells - ply + 1) // 2
        scores = np.full(len(keys), win_in_one, np.int8)
        scores[np.flatnonzero(_has_stored_score(board, keys))] = np.frombuffer(stored, np.int8)
    except (struct.error, ValueError, IndexError):
        raise DamageError("a block is malformed") from None
    return Block(keys, scores)


def encode_plain(block: Block) -> Encoded:
    """Encode sorted keys of any plies, for speed and not for size. A cache's keys have few gaps in common."""
    gaps = np.diff(block.keys, prepend=0).astype("<i8", copy=False)
    byte_planes = gaps.view(np.uint8).reshape(-1, _GAP_BYTES).T
    key_frame = compress(byte_planes.tobytes(), _PLAIN_LEVEL)
    score_frame = compress(block.scores.tobytes(), _PLAIN_LEVEL)
    header = _HEADER.pack(len(gaps), _PLAIN, len(key_frame))
    return Encoded(header + key_frame + score_frame, solved=int(np.count_nonzero(block.scores != NO_SCORE)))


def decode_plain(data: bytes) -> Block:
    """The inverse of `encode_plain`. Raises DamageError for bytes that are no plain block."""
    try:
        key_count, gap_count, _ = _HEADER.unpack_from(data)
        content = decompress(data[_HEADER.size : _start_of_scores(data)], _GAP_BYTES * BLOCK_SIZE)
        byte_planes = np.frombuffer(content, np.uint8).reshape(_GAP_BYTES, key_count)
        scores = np.frombuffer(decompress(data[_start_of_scores(data) :], BLOCK_SIZE), np.int8)
    except (struct.error, ValueError):
        raise DamageError("a block is malformed") from None
    gaps = np.stack(list(byte_planes), axis=1).view("<i8").ravel()
    if gap_count != _PLAIN or not 0 < key_count == len(scores) or gaps.min() <= 0:
        raise DamageError("a block is malformed")
    return Block(gaps.cumsum(out=gaps), scores)


def _has_stored_score(board: Board, keys: Keys) -> Mask:
    """The score of a win in one follows from the ply, so it is left out."""
    game = game_for(board)
    return ~np.concatenate([game.can_win(keys[part]) for part in slices(len(keys), _KEYS_AT_ONCE)])


def _start_of_scores(data: bytes) -> int:
    _, _, frame_bytes = _HEADER.unpack_from(data)
    return _HEADER.size + int(frame_bytes)


def _encode_keys(keys: Keys) -> bytes:
    """Few distinct gaps occur between sorted keys, so each gap is stored as an index into a list of them."""
    gaps, indices = np.unique(np.diff(keys, prepend=0), return_inverse=True)
    gap_steps = np.diff(gaps, prepend=0).astype("<i8")
    byte_planes = gap_steps.view(np.uint8).reshape(-1, _GAP_BYTES).T
    frame = compress(byte_planes.tobytes() + indices.astype("<u2").tobytes())
    return _HEADER.pack(len(keys), len(gaps), len(frame)) + frame


def _decode_keys(data: bytes) -> Keys:
    key_count, gap_count, _ = _HEADER.unpack_from(data)
    content = decompress(data[_HEADER.size : _start_of_scores(data)], _MOST_KEY_BYTES)
    start_of_indices = _GAP_BYTES * gap_count
    byte_planes = np.frombuffer(content, np.uint8, start_of_indices).reshape(_GAP_BYTES, -1)
    gap_steps = byte_planes.T.copy().view("<i8")
    gaps = gap_steps.cumsum()
    indices = np.frombuffer(content, "<u2", key_count, offset=start_of_indices)
    keys: Keys = gaps.take(indices).cumsum()
    return keys
