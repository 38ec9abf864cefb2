"""However a file is saved, it gives the same positions. However it is then mangled, it never crashes the reader."""

import csv
import functools
import gzip
import io
import json

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import GAME, GAMES, read, states_of

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
TROUBLESOME_BYTES = b'\0\xff"[{,\n0e '


def one_of(*choices):
    return st.sampled_from(choices)


@functools.cache
def some_games():
    plies = np.arange(3, 30).repeat(4)
    pool = random_games(GAME, plies, np.random.default_rng(0)).moves()
    return st.lists(st.sampled_from(pool), min_size=3, max_size=8)


@st.composite
def as_written(draw, games):
    """In digits or letters, together or apart."""
    symbols = str.maketrans("1234567", draw(one_of("1234567", "abcdefg", "ABCDEFG")))
    gap = draw(one_of("", " ", ",", ", "))
    return [gap.join(moves.translate(symbols)) for moves in games]


@st.composite
def as_table(draw, cells):
    header = [draw(one_of("moves", "Moves", " MOVES ")), "note", "id"]
    rows = [[cell, "café; a,b", index] for index, cell in enumerate(cells)]
    order = draw(st.permutations(range(len(header))))
    delimiter = draw(one_of(",", ";", "\t"))
    quoting = draw(one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([row[index] for index in order] for row in [header, *rows])
    title = draw(one_of([], ["Opening study, 2024"], ["Positions", ""]))
    return title + text.getvalue().splitlines()


def as_lines(cells):
    return one_of([], ["My games"], ["moves"]).map(lambda title: title + cells)


def json_objects(cells):
    return [{"id": index, "Moves": cell} for index, cell in enumerate(cells)]


def as_json_lines(cells):
    return st.just([json.dumps(row) for row in json_objects(cells)])


def as_json(cells):
    return one_of(None, 1).map(lambda indent: json.dumps(json_objects(cells), indent=indent).splitlines())


@st.composite
def with_gaps(draw, strategy):
    """With blank lines and comments anywhere."""
    lines = list(draw(strategy))
    for gap in draw(st.lists(one_of("", "  ", "# 4453, a comment"), max_size=3)):
        lines.insert(draw(st.integers(0, len(lines))), gap)
    return lines


@st.composite
def as_bytes(draw, games):
    cells = draw(as_written(games))
    line_by_line = as_table(cells) | as_lines(cells) | as_json_lines(cells)
    lines = draw(with_gaps(line_by_line) | as_json(cells))
    ending = draw(one_of("\n", "\r\n", "\r"))
    text = ending.join(lines) + draw(one_of("", ending))
    pack = draw(one_of(bytes, lambda data: gzip.compress(data, mtime=0), zstandard.compress))
    return pack(text.encode(draw(st.sampled_from(ENCODINGS))))


@st.composite
def mangled(draw, strategy):
    """With some bytes changed, and perhaps cut short."""
    data = bytearray(draw(strategy))
    for byte in draw(st.lists(st.sampled_from(TROUBLESOME_BYTES), min_size=3, max_size=3)):
        data[draw(st.integers(0, len(data) - 1))] = byte
    length = draw(st.none() | st.integers(1, len(data)))
    return bytes(data[:length])


def refusal_of(content):
    """The message, or None if the file is read. Any other error fails the test."""
    try:
        read(content)
    except InputError as error:
        return str(error)
    return None


@pytest.mark.slow
@settings(max_examples=400)
@given(st.data())
def test_any_way_of_saving_gives_the_same_positions(data):
    games = data.draw(some_games())
    assert read(data.draw(as_bytes(games))) == states_of(games)


@pytest.mark.slow
def test_mangled_files_are_mostly_refused_by_name_and_never_crash():
    refusals = []

    @settings(max_examples=400)
    @given(mangled(as_bytes(GAMES)))
    def read_or_refuse(content):
        refusal = refusal_of(content)
        refusals.append(refusal)
        if refusal is not None:
            assert "in.txt" in refusal

    read_or_refuse()
    assert refusals.count(None) < len(refusals) / 2


@given(one_of(b"", b"\x93NUMPY\x01\x00", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b"[", b"{"), st.binary())
def test_any_bytes_are_read_or_refused(magic, rest):
    refusal_of(magic + rest)
