"""Unpacking gzip and zstd, within a limit, and with damage reported as bad input."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any

import zstandard

from c4oracle.solver import InputError

MEGABYTE = 1 << 20
GIGABYTE = 1 << 30
MAX_BYTES = 64 * GIGABYTE
MAX_EXPANSION = 2000
"""Ordinary position files compress 3 to 30 times."""
ALWAYS_ALLOWED = 256 * MEGABYTE
MAX_ZSTD_WINDOW = 2 * GIGABYTE
"""That of `zstd --long=31`, the longest there is. Memory is used only as far as the file fills it."""
SUFFIXES = (".gz", ".zst", ".zstd")

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
"""That of a frame, or of a skippable one, with which pzstd starts."""
_MAGIC_BYTES = 4
_GZIP_READ = 1 << 16
_ZSTD_READ = 256
"""So few packed bytes come to at most 8 MB."""


def check_unpacked_size(name: str, packed_size: int, unpacked_size: int) -> None:
    """Refuse a file that unpacks to more bytes than one of its size may."""
    limit = min(MAX_BYTES, max(ALWAYS_ALLOWED, MAX_EXPANSION * packed_size))
    if unpacked_size > limit:
        raise InputError(f"{name} unpacks to more than {limit // MEGABYTE:,} MB, the limit for its size")


def damaged(name: str, error: Exception) -> InputError:
    """The error for a file that could not be unpacked."""
    return InputError(f"{name} is cut short or damaged: {error}")


def unpacked(name: str, file: io.BufferedReader, size: int) -> io.BufferedReader:
    """The contents of a file of `size` bytes. Its first bytes say whether it is compressed, and how."""
    start = file.peek(_MAGIC_BYTES)
    if start.startswith(_GZIP_MAGIC):
        chunks = _gzip_chunks(file)
    elif _ZSTD_MAGIC.match(start):
        chunks = _zstd_chunks(file)
    else:
        return file
    return io.BufferedReader(_ChunkStream(_checked(name, chunks, size)))


def _gzip_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with gzip.open(file) as contents:
        while chunk := contents.read(_GZIP_READ):
            yield chunk


def _zstd_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """zstandard's stream reader takes a truncated file for a shorter one, so frames are followed here."""
    frame = None
    while packed := file.read(_ZSTD_READ):
        while packed:
            if frame is None:
                frame = zstandard.ZstdDecompressor(max_window_size=MAX_ZSTD_WINDOW).decompressobj()
            yield frame.decompress(packed)
            if not frame.eof:
                break
            packed = frame.unused_data
            frame = None
    if frame is not None:
        raise EOFError("the last frame does not end")


def _checked(name: str, chunks: Iterator[bytes], packed_size: int) -> Iterator[bytes]:
    unpacked_size = 0
    try:
        for chunk in chunks:
            unpacked_size += len(chunk)
            check_unpacked_size(name, packed_size, unpacked_size)
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError) as error:
        raise damaged(name, error) from None


class _ChunkStream(io.RawIOBase):
    """Chunks of bytes as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)  # an empty one would read as the end
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size
