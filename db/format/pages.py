"""A structural check of an LMDB 0.9 file, made before the library is let near it.

LMDB trusts every offset, size and page number in its file. A truncated file or one flipped bit
makes it read outside its memory map or fail an assertion, and either kills the process. This walk
reads the same fields with bounds checks. What the values hold is guarded by checksums elsewhere.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from c4oracle.db.errors import DamageError

_MAGIC = struct.pack("<II", 0xBEEFC0DE, 1)
_HEADER = struct.Struct("<QHHHH")  # page number, unused, flags, end of the offsets, start of the nodes
_TREE = struct.Struct("<IHHQQQQQ")  # page size, flags, depth, four counts, root page
_NODE = struct.Struct("<IHH")  # value size or child page, flags, key size
_META_BYTES = 40 + 2 * _TREE.size + 16
_BRANCH, _LEAF, _OVERFLOW, _META = 1, 2, 4, 8
_FREE_TREE_FLAGS = 0x0008  # integer keys; the bits above 0xFF record how the file was opened
_EMPTY = 2**64 - 1
_MAX_DEPTH = 8
_UNWRITTEN_PAGES = 1024  # LMDB does not write a page that is freed in the transaction that made it


def looks_like_lmdb(file: BinaryIO) -> bool:
    """Whether either of the two header pages starts as it should."""
    file.seek(0)
    start = file.read(1 << 17)
    return any(start[offset + 16 : offset + 24] == _MAGIC for offset in (0, 4096, 16384, 65536))


def check_pages(file: BinaryIO) -> None:
    """Raise DamageError unless every page that LMDB could visit is sound."""
    try:
        _Walk(file).run()
    except struct.error:
        raise DamageError("a page points outside itself") from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise DamageError(fault)


class _Walk:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, 2)
        self.used = {0, 1}
        self.page_size = _TREE.unpack_from(self.read(0, _META_BYTES), 40)[0]
        self.last_page = 1

    def read(self, offset: int, length: int) -> bytes:
        _require(offset + length <= self.size, "the file is cut short")
        self.file.seek(offset)
        return self.file.read(length)

    def run(self) -> None:
        _require(self.page_size in (4096, 8192, 16384, 32768, 65536), "the page size is wrong")
        metas = [self.read(page * self.page_size, self.page_size) for page in (0, 1)]
        ends = [struct.unpack_from("<QQ", meta, _META_BYTES - 16) for meta in metas]
        newest = int(ends[1][1] > ends[0][1])
        self.last_page, transaction = ends[newest]
        _require(transaction % 2 == newest and transaction < 2**48, "the transaction number is wrong")
        _require(1 <= self.last_page < self.size // self.page_size + _UNWRITTEN_PAGES, "the file is cut short")
        for meta in metas:
            _require(meta[16:32] == _MAGIC + bytes(8) and _HEADER.unpack_from(meta)[2] == _META, "a header is wrong")
        free, main = (_TREE.unpack_from(metas[newest], 40 + tree * _TREE.size) for tree in (0, 1))
        _require(free[0] == self.page_size and free[1] & 0xFF == _FREE_TREE_FLAGS and not main[1], "a header is wrong")
        for _ in self.leaves(main[-1], main[2]):
            pass
        for key, offset, size in list(self.leaves(free[-1], free[2])):
            count, *pages = struct.unpack(f"<{size // 8}Q", self.read(offset, size).ljust(8))
            _require(len(key) == 8 and 0 < int.from_bytes(key, "little") <= transaction, "the free list is wrong")
            _require(count <= len(pages), "the free list is wrong")
            for page in pages[:count]:
                self.claim(page, 1)

    def claim(self, first: int, count: int) -> None:
        _require(count > 0 and first + count - 1 <= self.last_page, "a page number is out of range")
        pages = range(first, first + count)
        _require(self.used.isdisjoint(pages), "a page is used twice")
        self.used.update(pages)

    def leaves(self, number: int, depth: int) -> Iterator[tuple[bytes, int, int]]:
        """The key of each entry under a page, with its value's offset in the file and size."""
        if number == _EMPTY and depth == 0:
            return
        _require(1 <= depth <= _MAX_DEPTH, "the tree's depth is wrong")
        self.claim(number, 1)
        page = self.read(number * self.page_size, self.page_size)
        own_number, _, flags, lower, upper = _HEADER.unpack_from(page)
        _require(own_number == number and flags == (_LEAF if depth == 1 else _BRANCH), f"page {number} is wrong")
        _require(16 + 2 * min(depth, 2) <= lower <= upper and lower % 2 == 0, f"page {number} is wrong")
        end = upper
        for start in sorted(struct.unpack_from(f"<{(lower - 16) // 2}H", page, 16)):
            size, node_flags, key_size = _NODE.unpack_from(page, start)
            data = start + _NODE.size + key_size
            _require(start == end and node_flags <= (depth == 1), f"an entry on page {number} is wrong")
            end = data + (0 if depth > 1 else 8 if node_flags else size)
            end += end % 2
            if depth > 1:
                yield from self.leaves(size, depth - 1)
            elif node_flags:
                (first,) = struct.unpack_from("<Q", page, data)
                yield page[start + _NODE.size : data], self.overflow(first, size), size
            else:
                yield page[start + _NODE.size : data], number * self.page_size + data, size
        _require(end == self.page_size, f"an entry on page {number} is wrong")

    def overflow(self, number: int, size: int) -> int:
        """The offset of a large value, which has pages of its own."""
        own_number, _, flags, count = struct.unpack("<QHHI", self.read(number * self.page_size, 16))
        _require(own_number == number and flags == _OVERFLOW, f"page {number} is wrong")
        _require(16 + size <= count * self.page_size, f"page {number} is wrong")
        _require((number + count) * self.page_size <= self.size, "the file is cut short")
        self.claim(number, count)
        return int(number * self.page_size + 16)
