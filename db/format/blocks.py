"""Blocks: runs of sorted keys with their scores, as compressed bytes. See docs/database-format.md."""

import hashlib
import struct
from typing import NamedTuple

import numpy as np
import zstandard

from c4oracle.db.errors import DamageError
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

BLOCK_SIZE = 1 << 15
CHECKSUM_BYTES = 16
_HEADER = struct.Struct("<III")  # positions, distinct gaps, bytes of the first frame
_LEVEL = 12  # higher levels take three times as long to save 1%


class Block(NamedTuple):
    keys: Keys
    scores: Scores


def checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:CHECKSUM_BYTES]


def compress(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(_LEVEL).compress(data)


def decompress(frame: bytes, limit: int) -> bytes:
    """A decompressor is made for each call, because one that threads share can crash."""
    try:
        if not 0 <= zstandard.frame_content_size(frame) <= limit:  # zstd ignores its own limit for such frames
            raise DamageError("a compressed frame has the wrong size")
        return zstandard.ZstdDecompressor().decompress(frame)
    except zstandard.ZstdError as error:
        raise DamageError(f"a compressed frame is unreadable ({error})") from None


def _encode_keys(keys: Keys) -> bytes:
    """Few distinct gaps occur between sorted keys, so each gap is stored as an index into a list of them."""
    gaps, indices = np.unique(np.diff(keys, prepend=0), return_inverse=True)
    gap_bytes = np.diff(gaps, prepend=0).astype("<i8").view(np.uint8).reshape(-1, 8).T
    frame = compress(gap_bytes.tobytes() + indices.astype("<u2").tobytes())
    return _HEADER.pack(len(keys), len(gaps), len(frame)) + frame


def encode(board: Board, block: Block, same_keys: bytes | None = None) -> tuple[bytes, int]:
    """A block's bytes, and its number of solved positions. `same_keys` is an encoded block to take the keys from."""
    keys = same_keys[: _HEADER.size + _HEADER.unpack_from(same_keys)[2]] if same_keys else _encode_keys(block.keys)
    stored = block.scores[~bitboards.can_win(board, block.keys)]
    return keys + compress(stored.tobytes()), len(block.keys) - int((stored == NO_SCORE).sum())


def decode(board: Board, ply: int, data: bytes) -> Block:
    try:
        count, distinct, split = _HEADER.unpack_from(data)
        plain = decompress(data[_HEADER.size : _HEADER.size + split], 10 * BLOCK_SIZE)
        gaps = np.frombuffer(plain, np.uint8, 8 * distinct).reshape(8, -1).T.copy().view("<i8").cumsum()
        keys = gaps.take(np.frombuffer(plain, "<u2", count, 8 * distinct)).cumsum()
        scores = np.full(count, (board.cells - ply + 1) // 2, np.int8)
        stored = np.frombuffer(decompress(data[_HEADER.size + split :], BLOCK_SIZE), np.int8)
        # In pieces that stay in the cache and the allocator's heap, this takes half the time.
        wins = [bitboards.can_win(board, keys[start : start + 4096]) for start in range(0, count, 4096)]
        scores[np.flatnonzero(~np.concatenate(wins))] = stored
    except (struct.error, ValueError, IndexError):
        raise DamageError("a block is malformed") from None
    return Block(keys, scores)
