"""Bytes and lines from a file or stdin, however it was compressed and encoded."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike

MAX_LINE = 1 << 20
MAX_BYTES = 64 << 30
MAX_EXPANSION = 2000  # ordinary position files compress 3 to 30 times
_ALWAYS_ALLOWED = 256 << 20
_ZSTD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_BOMS = [(codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"), (codecs.BOM_UTF8, "utf-8-sig")]
_BOMS += [(codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16")]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("c4oracle-1252", _as_windows_1252)


def size_limit(compressed: int) -> int:
    """The most bytes that this many may unpack to."""
    return min(MAX_BYTES, max(_ALWAYS_ALLOWED, MAX_EXPANSION * compressed))


class _Unpacked(io.RawIOBase):
    """Decompressed bytes, with a limit on their number and clear errors."""

    def __init__(self, name: str, chunks: Iterator[bytes], limit: int) -> None:
        self.name, self.chunks, self.limit = name, chunks, limit
        self.pending, self.count = memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self.pending:
            try:
                self.pending = memoryview(next(self.chunks))
            except StopIteration:
                return 0
            except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError) as error:
                raise InputError(f"{self.name} is cut short or damaged: {error}") from None
            self.count += len(self.pending)
            if self.count > self.limit:
                raise InputError(f"{self.name} unpacks to more than {self.limit >> 20:,} MB, the limit for its size")
        size = min(len(buffer), len(self.pending))
        buffer[:size], self.pending = self.pending[:size], self.pending[size:]
        return size


def _zstd_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """zstandard's stream reader takes a truncated file for a shorter one, so frames are followed here."""
    frame = None
    while data := file.read(256):  # at most 8 MB when unpacked
        while data:
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            yield frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame is not None:
        raise EOFError("the last frame does not end")


class Source:
    """A file that can be read more than once. Stdin and pipes are copied to a temporary one."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        suffixes = [suffix.lower() for suffix in Path(name).suffixes if suffix.lower() not in (".gz", ".zst", ".zstd")]
        self.suffix = suffixes[-1] if suffixes else ""

    @contextmanager
    def binary(self) -> Iterator[io.BufferedReader]:
        with self.path.open("rb") as file:
            start, limit = file.peek(4), size_limit(self.path.stat().st_size)
            if start.startswith(_GZIP):
                with gzip.open(file) as unpacked:
                    yield io.BufferedReader(_Unpacked(self.name, iter(lambda: unpacked.read(1 << 16), b""), limit))
            elif start.startswith(_ZSTD):
                yield io.BufferedReader(_Unpacked(self.name, _zstd_chunks(file), limit))
            else:
                yield file

    def start(self, count: int) -> bytes:
        with self.binary() as file:
            return file.read(count)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """UTF-8 or UTF-16, with bytes that are not UTF-8 read as Windows-1252. Any line ending reads as `\\n`."""
        start = self.start(4096)
        encoding = next((name for bom, name in _BOMS if start.startswith(bom)), "utf-8")
        if encoding == "utf-8" and b"\0" in start:
            even, odd = start[::2].count(0), start[1::2].count(0)
            if max(even, odd) < len(start) / 3 or min(even, odd) > len(start) / 20:
                raise InputError(f"{self.name} is not a text file, nor NPY, NPZ or Parquet")
            encoding = "utf-16-le" if odd > even else "utf-16-be"
        with self.binary() as file:
            yield io.TextIOWrapper(file, encoding, "c4oracle-1252" if encoding.startswith("utf-8") else "replace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line, with its number and its ending."""
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 2), ""), 1):
                if len(line) > MAX_LINE + 1:
                    raise InputError(f"{self.name}, line {number}: longer than the limit of {MAX_LINE:,} characters")
                yield number, line.lstrip("\ufeff").rstrip("\x1a")


@contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    """`-` is stdin."""
    name, found = "stdin" if str(path) == "-" else str(path), Path(path).expanduser()
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(found.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        if str(path) == "-" or not found.is_file():
            found = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "input"
            with found.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        if found.stat().st_size > MAX_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_BYTES >> 30} GB")
        yield Source(name, found)
