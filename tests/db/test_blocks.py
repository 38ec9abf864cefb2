"""A block decodes to what was encoded, and no bytes can crash the decoder."""

import struct

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks
from c4oracle.db.format.blocks import BARE_WIN, Block
from c4oracle.solver import Board, game_for
from c4oracle.solver.scores import NO_SCORE, immediate_scores

BOARDS = [Board(4, 4), Board(7, 6), Board(7, 8), Board(8, 6)]
STORED_SCORES = [*range(-21, 22), BARE_WIN, -BARE_WIN, NO_SCORE]


@st.composite
def blocks_of_one_ply(draw):
    """A board, a ply and a block. A win in one has its true score, and the other scores are anything."""
    game = game_for(draw(st.sampled_from(BOARDS)))
    ply = draw(st.integers(0, 14))
    count = draw(st.integers(1, 200))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    keys = np.unique(game.canonical(game.uniform_states(ply, count, rng)))
    scores = np.where(game.can_win(keys), immediate_scores(game, keys), rng.choice(STORED_SCORES, len(keys)))
    return game.board, ply, Block(keys, scores.astype(np.int8))


@given(blocks_of_one_ply())
def test_a_block_decodes_to_what_was_encoded(case):
    board, ply, block = case
    encoded = blocks.encode(board, block)
    decoded = blocks.decode(board, ply, encoded.data)
    assert decoded.keys.tolist() == block.keys.tolist()
    assert decoded.scores.tolist() == block.scores.tolist()
    assert encoded.solved == np.count_nonzero(block.scores != NO_SCORE)


@given(blocks_of_one_ply())
def test_reusing_encoded_keys_gives_the_same_bytes(case):
    board, _, block = case
    unsolved = blocks.encode(board, Block(block.keys, np.full_like(block.scores, NO_SCORE)))
    assert blocks.encode(board, block, same_keys=unsolved.data) == blocks.encode(board, block)


def check_refused_or_a_block(data):
    try:
        block = blocks.decode(Board(), 8, data)
    except DamageError:
        return
    assert len(block.keys) > 0
    assert len(block.scores) == len(block.keys)


@given(st.binary(max_size=100))
def test_any_bytes_are_refused_or_give_a_block(data):
    check_refused_or_a_block(data)


COUNTS = st.integers(0, 4) | st.integers(0, 2**32 - 1)


@given(COUNTS, COUNTS, st.binary(max_size=60), st.binary(max_size=4))
def test_any_content_in_sound_frames_is_refused_or_gives_a_block(key_count, gap_count, keys, scores):
    key_frame = blocks.compress(keys)
    header = struct.pack("<III", key_count, gap_count, len(key_frame))
    check_refused_or_a_block(header + key_frame + blocks.compress(scores))


@given(blocks_of_one_ply(), st.data())
def test_a_changed_byte_is_refused_or_gives_a_block(case, data):
    board, _, block = case
    changed = bytearray(blocks.encode(board, block).data)
    place = data.draw(st.integers(0, len(changed) - 1))
    changed[place] ^= data.draw(st.integers(1, 255))
    check_refused_or_a_block(bytes(changed))


def test_a_frame_that_claims_too_much_is_not_unpacked():
    with pytest.raises(DamageError):
        blocks.decompress(zstandard.compress(bytes(10**6)), limit=1000)


def test_joining_keeps_the_most_exact_score_of_each_key():
    keys = np.array([3, 1, 2])
    first = Block(keys, np.array([5, NO_SCORE, -BARE_WIN], np.int8))
    second = Block(keys, np.array([BARE_WIN, BARE_WIN, -7], np.int8))
    merged = blocks.most_exact([first, second])
    assert merged.keys.tolist() == [1, 2, 3]
    assert merged.scores.tolist() == [BARE_WIN, -7, 5]
