"""Bytes, lines and text from a file or stdin, however it was compressed and encoded."""

import io
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

import chardet

from c4oracle.rl_eval.readers import compression
from c4oracle.rl_eval.readers.compression import GIGABYTE, MAX_BYTES
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike, naming_lack_of_room

MAX_LINE = 1 << 20
"""Characters in a line, without its ending."""
MAX_WHOLE_TEXT = 2 * GIGABYTE
"""Characters in a file that is read in one piece."""
MAX_IDLE_LINES = 1_100_000
"""Blank lines and comments, beyond ten for each other line. A spreadsheet may save a million empty rows."""
BYTE_ORDER_MARK = "\ufeff"
"""Joining files leaves one at the start of a line."""
DOS_END_OF_FILE = "\x1a"

ENCODING_SAMPLE_BYTES = 16 << 20
_UNMARKED = ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
_START_BYTES = 4096
_BLOCK_SIZE = 1 << 16
_IDLE_FOR_EACH_LINE = 10
_IDLE_LINE = re.compile(r"[\s,;|\ufeff]*+($|#(?!\S*[,;|\t])|//|%)")
_FILLED_LINE = re.compile(r"\n[ \t,;|]*+[^\s,;|#/%]")

Opened = TypeVar("Opened")


class Source:
    """A file that can be read more than once. `open_source` makes one."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.path = path
        self._opened = ExitStack()
        self._version = _version_of(path)
        self._has_too_many_idle_lines = False

    def check_unchanged(self) -> None:
        """Raises InputError if the file is not as it was when it was opened, since its passes would then disagree."""
        if _version_of(self.path) != self._version:
            raise InputError(f"{self.name} changed while it was being read; try again once it is whole")

    def holding(self, opened: AbstractContextManager[Opened]) -> Opened:
        """Something that has the file open, and that `close` must close."""
        return self._opened.enter_context(opened)

    def close(self) -> None:
        """Close what the passes left open. A traceback keeps that alive, and Windows deletes no open file."""
        self._opened.close()

    @property
    def suffix(self) -> str:
        """That of its contents, in lower case: `.csv` for `games.CSV.gz`."""
        suffixes = [suffix for suffix in Path(self.name.lower()).suffixes if suffix not in compression.SUFFIXES]
        return suffixes[-1] if suffixes else ""

    @property
    def size(self) -> int:
        """Its bytes on disk."""
        return self.path.stat().st_size

    @contextmanager
    def binary(self) -> Iterator[io.BufferedReader]:
        """Its contents, unpacked."""
        with self.holding(self.path.open("rb")) as file:
            yield compression.unpacked(self.name, file, self.size)

    def starts_with(self, magic: bytes) -> bool:
        """Whether its contents do."""
        with self.binary() as file:
            return file.read(len(magic)) == magic

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Its contents, decoded. Any line ending reads as `\\n`. Raises InputError if they are not text."""
        with self.binary() as file:
            yield io.TextIOWrapper(file, self._encoding, errors="replace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and its text with its ending. Raises InputError at one that is past a limit."""
        longest = MAX_LINE + len("\n")
        idle = 0
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(f"{self.name}, line {number}: longer than the limit of {MAX_LINE:,} characters")
                if not line[0].isalnum() and _IDLE_LINE.match(line):
                    idle += 1
                    self._has_too_many_idle_lines |= idle > MAX_IDLE_LINES + _IDLE_FOR_EACH_LINE * (number - idle)
                    if self._has_too_many_idle_lines:  # a later pass need not count them again
                        raise InputError(f"{self.name} has over {MAX_IDLE_LINES:,} blank lines and comments, the limit")
                yield number, line.lstrip(BYTE_ORDER_MARK).rstrip(DOS_END_OF_FILE)

    def filled_lines(self) -> int:
        """Roughly how many lines are neither blank nor comments; never more. It is far quicker than `lines`."""
        count = 0
        last_character = "\n"
        with self.text() as text:
            while block := text.read(_BLOCK_SIZE):
                count += len(_FILLED_LINE.findall(last_character + block))
                last_character = block[-1]
        return count

    @cached_property
    def whole_text(self) -> str | None:
        """All its text, kept for the next pass over it. None if there is more than `MAX_WHOLE_TEXT`."""
        blocks = []
        length = 0
        with self.text() as text:
            while block := text.read(_BLOCK_SIZE):
                blocks.append(block)
                length += len(block)
                if length > MAX_WHOLE_TEXT:
                    return None
        return "".join(blocks)

    @cached_property
    def _encoding(self) -> str:
        """JSON's rule knows UTF-16 and UTF-32, and chardet tells UTF-8 from Windows-1252.

        chardet's verdict of binary is not taken: it gives that for a header `BMI`, or for terminal colours.
        """
        with self.binary() as file:
            sample = file.read(ENCODING_SAMPLE_BYTES)
        encoding: str = json.detect_encoding(sample)
        if encoding == "utf-8":
            guess = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_UNMARKED)
            encoding = guess["encoding"] or encoding
        if "\0" in sample[:_START_BYTES].decode(encoding, "replace"):
            raise InputError(f"{self.name} is not a text file, nor NPY, NPZ or Parquet")
        return encoding


def _version_of(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    """Open a file for any number of passes. Stdin, which is `-`, and pipes are copied to a temporary file.

    Raises InputError if it cannot be read, is too large, or changes meanwhile.
    """
    is_stdin = str(path) == "-"
    name = "stdin" if is_stdin else str(path)
    location = Path(path).expanduser()
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if is_stdin else stack.enter_context(location.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        if is_stdin or not location.is_file():
            location = stack.enter_context(_temporary_copy(stream))
        source = stack.enter_context(closing(Source(name, location)))
        if source.size > MAX_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_BYTES // GIGABYTE} GB")
        try:
            yield source
        except (InputError, OSError):
            source.check_unchanged()  # that would be the cause
            raise


@contextmanager
def _temporary_copy(stream: IO[bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        with naming_lack_of_room(f"a copy of the input in {tempfile.gettempdir()}"), path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path
