"""The zstd files that other tools write."""

import struct

import pytest
import zstandard

from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import GAMES, STATES, read

TEXT = "".join(f"{moves}\n" for moves in GAMES).encode()
FRAME = zstandard.compress(TEXT)


def skippable(size, variant=0):
    return struct.pack("<II", 0x184D2A50 + variant, size) + bytes(size)


@pytest.mark.parametrize(
    "content",
    [skippable(4) + FRAME + skippable(4) + FRAME, skippable(0, 15) + FRAME + FRAME, FRAME + FRAME + skippable(1000)],
    ids=["pzstd", "empty", "last"],
)
def test_skippable_frames_are_passed_over(content):
    assert read(content) == STATES * 2


def test_a_skippable_frame_that_is_cut_short_is_damage():
    with pytest.raises(InputError, match="cut short"):
        read(FRAME + skippable(1000)[:-1])


def test_the_longest_window():
    window_of_2_gb = bytes([(31 - 10) << 3])
    only_raw_block = (len(TEXT) << 3 | 1).to_bytes(3, "little") + TEXT
    frame = zstandard.FRAME_HEADER + b"\0" + window_of_2_gb + only_raw_block
    assert zstandard.get_frame_parameters(frame).window_size == 2**31
    assert read(frame) == STATES
