"""A structural check of an LMDB 0.9 file, made before the library is let near it.

LMDB trusts every offset, size and page number in its file. A truncated file or one flipped bit
makes it read outside its memory map or fail an assertion, and either kills the process. This walk
reads the same fields with bounds checks. What the values hold is guarded by checksums elsewhere.

Pages 0 and 1 are meta pages, written in turn. The newer points to two B-trees: the main one, and
one that lists the free pages. A page of a tree is laid out as

    header | an offset for each node | unused | the nodes, packed against the end of the page

A branch's node points to a page. A leaf's node holds its value, or points to overflow pages that do.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from c4oracle.db.errors import DamageError

_PAGE_HEADER = struct.Struct("<Q2xHHH")  # page number, kind, end of the offsets, start of the nodes
_OVERFLOW_HEADER = struct.Struct("<Q2xHI")  # page number, kind, number of pages
_NODE_HEADER = struct.Struct("<IHH")  # value size or child page, flags, key size
_NODE_OFFSET_BYTES = 2
_PAGE_NUMBER = struct.Struct("<Q")
_TRANSACTION_BYTES = 8

# The kinds of page.
_BRANCH = 1
_LEAF = 2
_OVERFLOW = 4
_META = 8

# A meta page: after its header come the magic, a fixed address, the map's size, two trees, and the ending.
_MAGIC = struct.pack("<II", 0xBEEFC0DE, 1)
_NO_FIXED_ADDRESS = bytes(8)
_TREE = struct.Struct("<IHH32xQ")  # page size, flags, depth, four counts that are skipped, root page
_ENDING = struct.Struct("<QQ")  # last page, transaction
_FREE_TREE_AT = 40
_MAIN_TREE_AT = _FREE_TREE_AT + _TREE.size
_ENDING_AT = _MAIN_TREE_AT + _TREE.size
_META_BYTES = _ENDING_AT + _ENDING.size
_META_PAGES = (0, 1)

_PAGE_SIZES = (4096, 8192, 16384, 32768, 65536)
_META_OFFSETS = (0, 4096, 16384, 65536)  # the first meta page, and the second for the usual page sizes
_TREE_FLAGS_MASK = 0xFF  # the bits above record how the file was opened
_INTEGER_KEYS = 0x08
_VALUE_OVERFLOWS = 1  # the only flag that a node may have
_NO_PAGE = 2**64 - 1
_MAX_DEPTH = 8
_MAX_TRANSACTIONS = 2**48
_UNWRITTEN_PAGES = 1024  # LMDB does not write a page that is freed in the transaction that made it

_CUT_SHORT = "the file is cut short"
_WRONG_HEADER = "a header is wrong"
_WRONG_FREE_LIST = "the free list is wrong"


def looks_like_lmdb(file: BinaryIO) -> bool:
    """Whether either of the two meta pages starts as it should."""
    for offset in _META_OFFSETS:
        file.seek(offset + _PAGE_HEADER.size)
        if file.read(len(_MAGIC)) == _MAGIC:
            return True
    return False


def check_pages(file: BinaryIO) -> None:
    """Raise DamageError unless every page that LMDB could visit is sound."""
    try:
        _Walk(file).run()
    except struct.error:
        raise DamageError("a page points outside itself") from None


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise DamageError(fault)


class _Tree(NamedTuple):
    page_size: int
    """Only the free tree records it."""
    flags: int
    depth: int
    root: int


class _Meta(NamedTuple):
    is_marked: bool
    """Whether it has the kind and the magic of a meta page."""
    free_tree: _Tree
    main_tree: _Tree
    last_page: int
    transaction: int


class _Value(NamedTuple):
    key: bytes
    offset: int
    """From the start of the file."""
    size: int


def _read_meta(page: bytes) -> _Meta:
    _, kind, _, _ = _PAGE_HEADER.unpack_from(page)
    last_page, transaction = _ENDING.unpack_from(page, _ENDING_AT)
    return _Meta(
        is_marked=kind == _META and page.startswith(_MAGIC + _NO_FIXED_ADDRESS, _PAGE_HEADER.size),
        free_tree=_Tree(*_TREE.unpack_from(page, _FREE_TREE_AT)),
        main_tree=_Tree(*_TREE.unpack_from(page, _MAIN_TREE_AT)),
        last_page=last_page,
        transaction=transaction,
    )


class _Walk:
    """One visit to every page in use."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.file_size = file.seek(0, os.SEEK_END)
        self.page_size = _read_meta(self.read(0, _META_BYTES)).free_tree.page_size
        _require(self.page_size in _PAGE_SIZES, "the page size is wrong")
        self.meta = self.newest_meta()
        self.claimed = set(_META_PAGES)

    def run(self) -> None:
        self.values_in(self.meta.main_tree)
        for free_list in self.values_in(self.meta.free_tree):
            self.check_free_list(free_list)

    def read(self, offset: int, length: int) -> bytes:
        _require(offset + length <= self.file_size, _CUT_SHORT)
        self.file.seek(offset)
        return self.file.read(length)

    def read_page(self, number: int) -> bytes:
        return self.read(number * self.page_size, self.page_size)

    def claim(self, first: int, count: int) -> None:
        """Note that some pages have a use, which must be their only one."""
        pages = range(first, first + count)
        _require(count > 0 and pages[-1] <= self.meta.last_page, "a page number is out of range")
        _require(self.claimed.isdisjoint(pages), "a page is used twice")
        self.claimed.update(pages)

    def newest_meta(self) -> _Meta:
        metas = [_read_meta(self.read_page(number)) for number in _META_PAGES]
        newest = 1 if metas[1].transaction > metas[0].transaction else 0
        meta = metas[newest]
        is_its_turn = meta.transaction % 2 == newest
        _require(is_its_turn and meta.transaction < _MAX_TRANSACTIONS, "the transaction number is wrong")
        written_pages = self.file_size // self.page_size
        _require(1 <= meta.last_page < written_pages + _UNWRITTEN_PAGES, _CUT_SHORT)
        _require(all(each.is_marked for each in metas), _WRONG_HEADER)
        _require(meta.free_tree.page_size == self.page_size, _WRONG_HEADER)
        _require((meta.free_tree.flags & _TREE_FLAGS_MASK) == _INTEGER_KEYS, _WRONG_HEADER)
        _require(meta.main_tree.flags == 0, _WRONG_HEADER)
        return meta

    def check_free_list(self, value: _Value) -> None:
        """Its key is the transaction that freed some pages. It holds their count, and then their numbers."""
        data = self.read(value.offset, value.size).ljust(_PAGE_NUMBER.size)
        count, *pages = struct.unpack(f"<{value.size // _PAGE_NUMBER.size}Q", data)
        freed_by = int.from_bytes(value.key, "little")
        _require(len(value.key) == _TRANSACTION_BYTES, _WRONG_FREE_LIST)
        _require(0 < freed_by <= self.meta.transaction, _WRONG_FREE_LIST)
        _require(count <= len(pages), _WRONG_FREE_LIST)
        for page in pages[:count]:
            self.claim(page, 1)

    def values_in(self, tree: _Tree) -> list[_Value]:
        """Check a tree's pages, and say where its values are."""
        if tree.root == _NO_PAGE and tree.depth == 0:
            return []
        _require(1 <= tree.depth <= _MAX_DEPTH, "the tree's depth is wrong")
        return list(self.values_under(tree.root, tree.depth))

    def values_under(self, number: int, depth: int) -> Iterator[_Value]:
        """The values under one page of a tree. A leaf has depth 1."""
        self.claim(number, 1)
        page = self.read_page(number)
        is_leaf = depth == 1
        wrong_node = f"an entry on page {number} is wrong"
        allowed_flags = (0, _VALUE_OVERFLOWS) if is_leaf else (0,)
        starts, expected_start = _node_starts(page, number, is_leaf)
        for start in starts:
            size_or_child, flags, key_size = _NODE_HEADER.unpack_from(page, start)
            _require(start == expected_start and flags in allowed_flags, wrong_node)
            key_start = start + _NODE_HEADER.size
            key_end = key_start + key_size
            key = page[key_start:key_end]
            if not is_leaf:
                yield from self.values_under(size_or_child, depth - 1)
                end = key_end
            elif flags == _VALUE_OVERFLOWS:
                (first_page,) = _PAGE_NUMBER.unpack_from(page, key_end)
                yield _Value(key, self.overflow_offset(first_page, size_or_child), size_or_child)
                end = key_end + _PAGE_NUMBER.size
            else:
                yield _Value(key, number * self.page_size + key_end, size_or_child)
                end = key_end + size_or_child
            expected_start = end + end % 2  # a node starts on an even byte
        _require(expected_start == self.page_size, wrong_node)

    def overflow_offset(self, number: int, size: int) -> int:
        """Check the pages that a large value has to itself, and say where it starts."""
        offset = number * self.page_size
        own_number, kind, page_count = _OVERFLOW_HEADER.unpack(self.read(offset, _OVERFLOW_HEADER.size))
        room = page_count * self.page_size
        wrong_page = f"page {number} is wrong"
        _require(own_number == number and kind == _OVERFLOW, wrong_page)
        _require(_OVERFLOW_HEADER.size + size <= room, wrong_page)
        _require(offset + room <= self.file_size, _CUT_SHORT)
        self.claim(number, page_count)
        return offset + _OVERFLOW_HEADER.size


def _node_starts(page: bytes, number: int, is_leaf: bool) -> tuple[list[int], int]:
    """Check a page's header. Gives the sorted offsets of its nodes, and where the header says that they begin."""
    own_number, kind, end_of_offsets, start_of_nodes = _PAGE_HEADER.unpack_from(page)
    node_count, odd_bytes = divmod(end_of_offsets - _PAGE_HEADER.size, _NODE_OFFSET_BYTES)
    fewest_nodes = 1 if is_leaf else 2
    wrong_page = f"page {number} is wrong"
    _require(own_number == number, wrong_page)
    _require(kind == (_LEAF if is_leaf else _BRANCH), wrong_page)
    _require(node_count >= fewest_nodes and odd_bytes == 0, wrong_page)
    _require(end_of_offsets <= start_of_nodes, wrong_page)
    return sorted(struct.unpack_from(f"<{node_count}H", page, _PAGE_HEADER.size)), start_of_nodes
