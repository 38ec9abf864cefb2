"""Bytes, lines and text from a file or stdin, however it was compressed and encoded."""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

from bs4.dammit import UnicodeDammit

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
_UNMARKED = ["utf-8", "cp1252", "latin-1"]
_NOT_ASCII = bytes(range(0x80, 0x100))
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
        """Its contents, decoded. Any line ending reads as `\\n`."""
        with self.binary() as file:
            mark = BYTE_ORDER_MARK.encode(self._encoding, "ignore")
            if file.peek(len(mark)).startswith(mark):
                file.read(len(mark))
            yield io.TextIOWrapper(file, self._encoding, errors="replace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and its text with its ending. Raises InputError at one past a limit, or not text."""
        longest = MAX_LINE + len("\n")
        idle = 0
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(f"{self.name}, line {number}: longer than the limit of {MAX_LINE:,} characters")
                if "\0" in line:
                    raise InputError(
                        f"{self.name} is not a text file, nor NPY, NPZ or Parquet: line {number} has a zero byte."
                        " If it is UTF-16 with no byte-order mark, save it as UTF-8"
                    )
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
        """That of its byte-order mark; or else the first of `_UNMARKED` in which it is valid."""
        with self.binary() as file:
            sample = file.read(ENCODING_SAMPLE_BYTES)
        whole_characters = sample.rstrip(_NOT_ASCII) if len(sample) == ENCODING_SAMPLE_BYTES else sample
        return UnicodeDammit(whole_characters, user_encodings=_UNMARKED).original_encoding or "utf-8"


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
