"""Bytes become the text that was saved, or are refused."""

import gzip
import io

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from c4oracle.rl_eval.readers import compression
from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import GAMES, STATES, opened, read, read_path

MANY_LINES = b"4453\n" * 9000


def text_of(content):
    with opened(content) as source:
        return "".join(line for _, line in source.lines())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["6", "6 Müller", "6 Zoë", "7 ½\n", "2652 £\n", "4 €5\n", "“Études”\nmoves\n4453\n"])
def test_a_tiny_file_gives_its_text(text, encoding):
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["BMI,moves\n21,4453\n", "MZ,moves\né,4453\n", "4453 \x1b[32mwin\x1b[0m\n"])
def test_text_that_looks_like_another_kind_of_file_is_read(text):
    assert text_of(text.encode()) == text


def test_a_short_file_may_end_as_in_dos():
    assert text_of(b"4453\r\n\x1a") == "4453\n"


@given(st.text(st.characters(codec="utf-8", categories=["L", "N", "P", "S"])))
def test_any_note_in_utf_8_is_kept(note):
    text = f"4453 {note}\n"
    assert text_of(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_megabytes_in(encoding):
    text = ("#" * 999 + "\n") * 3000 + "4453 café\n"
    assert text_of(text.encode(encoding)).endswith("café\n")


@pytest.mark.parametrize("cut_after", [1, 2])
def test_utf_8_is_known_from_a_sample_that_ends_inside_a_character(cut_after, monkeypatch):
    line = "4453 €\n"
    monkeypatch.setattr(
        "c4oracle.rl_eval.readers.source.ENCODING_SAMPLE_BYTES", len(f"{line}4453 ".encode()) + cut_after
    )
    assert text_of(line.encode() * 3) == line * 3


def test_a_file_in_two_encodings_keeps_its_positions():
    lines = [f"{GAMES[0]} café\n".encode(), f"{GAMES[1]} café\n".encode("cp1252"), GAMES[2].encode()]
    assert read(b"".join(lines)) == STATES


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(100)])
def test_a_binary_file_is_refused(content):
    with pytest.raises(InputError, match="is not a text file"):
        read(content)


def test_a_line_has_a_limit():
    with pytest.raises(InputError, match="longer than the limit"):
        read("4" * 2_000_000)


@pytest.mark.parametrize(
    "content", [zstandard.compress(MANY_LINES)[:-3], gzip.compress(MANY_LINES)[:-9]], ids=["zstd", "gzip"]
)
def test_a_truncated_archive_is_refused(content):
    with pytest.raises(InputError, match="cut short"):
        read(content)


def test_every_zstd_frame_is_read():
    frames = [zstandard.compress(f"{moves}\n".encode()) for moves in GAMES]
    assert read(b"".join(frames)) == STATES


def test_a_decompression_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(compression, "ALWAYS_ALLOWED", compression.MEGABYTE)
    comment = b"#" * 999 + b"\n"
    with pytest.raises(InputError, match="unpacks to more than"):
        read(zstandard.compress(comment * 9000))


def test_a_dash_is_stdin(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(GAMES).encode())))
    assert read_path("-") == STATES
