"""Arrays that wait, compressed, in a temporary file. A memory map would not do: its pages count as the process's."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from typing import IO, Any, NamedTuple

import numpy as np
import zstandard

from c4oracle.rl_eval.core.agent import Reply
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Array, slices
from c4oracle.solver.common.outputs import naming_lack_of_room

_BLOCK_ROWS = 8192
_FASTEST_LEVEL = 1


class Place(NamedTuple):
    offset: int
    size: int


class Store:
    """A file with no name, which goes when the last array in it does. On a full disk, it raises a WriteError."""

    def __init__(self) -> None:
        self._name = f"a temporary file in {tempfile.gettempdir()}"
        with naming_lack_of_room(self._name):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._compressor = zstandard.ZstdCompressor(_FASTEST_LEVEL)
        self._decompressor = zstandard.ZstdDecompressor()
        weakref.finalize(self, _discard, self._file)

    def put(self, data: bytes) -> Place:
        with self._lock, naming_lack_of_room(self._name):
            offset = self._file.seek(0, os.SEEK_END)
            size = self._file.write(self._compressor.compress(data))
            self._file.flush()  # or a full disk would only show at a later read
        return Place(offset, size)

    def get(self, place: Place) -> bytes:
        with self._lock:
            self._file.seek(place.offset)
            return self._decompressor.decompress(self._file.read(place.size))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # it tries again to write what did not fit
        file.close()


class StoredArray:
    """Rows of the type and shape of those in `like`. Taking some reads only the blocks that hold them."""

    def __init__(self, store: Store, like: Array) -> None:
        self._store = store
        self._no_rows = like[:0].copy()
        self._places: list[Place] = []
        self._starts = [0]

    def __len__(self) -> int:
        return self._starts[-1]

    def append(self, rows: Array) -> None:
        rows = rows.astype(self._no_rows.dtype, casting="safe", copy=False)
        for block in slices(len(rows), _BLOCK_ROWS):
            self._places.append(self._store.put(rows[block].tobytes()))
            self._starts.append(len(self) + block.stop - block.start)

    def __getitem__(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            start, stop, step = rows.indices(len(self))
            return self._run(start, max(start, stop)) if step == 1 else self._picked(np.arange(start, stop, step))
        return self._picked(np.arange(len(self))[rows])

    def _run(self, start: int, stop: int) -> Array:
        run = self._empty(stop - start)
        first = int(np.searchsorted(self._starts, start, "right")) - 1
        for index in range(first, int(np.searchsorted(self._starts, stop))):
            block_start = self._starts[index]
            low = max(start, block_start)
            high = min(stop, self._starts[index + 1])
            run[low - start : high - start] = self._block(index)[low - block_start : high - block_start]
        return run

    def _picked(self, rows: Array) -> Array:
        picked = self._empty(len(rows))
        rising = np.argsort(rows)
        bounds = np.searchsorted(rows[rising], self._starts)
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            in_block = rising[bounds[index] : bounds[index + 1]]
            picked[in_block] = self._block(index)[rows[in_block] - self._starts[index]]
        return picked

    def _empty(self, count: int) -> Array:
        return np.empty((count, *self._no_rows.shape[1:]), self._no_rows.dtype)

    def _block(self, index: int) -> Array:
        data = self._store.get(self._places[index])
        return np.frombuffer(data, self._no_rows.dtype).reshape(-1, *self._no_rows.shape[1:])


class StoredColumns(Mapping[str, Array]):
    """Arrays by name. Each look-up reads a whole one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._arrays: dict[str, StoredArray] = {}

    def append(self, columns: Mapping[str, Array]) -> None:
        """Add rows to the end of each of these."""
        for name, rows in columns.items():
            if name not in self._arrays:
                self._arrays[name] = StoredArray(self._store, rows)
            self._arrays[name].append(rows)

    def rows(self, rows: slice | Array) -> dict[str, Array]:
        """These rows of each array."""
        return {name: array[rows] for name, array in self._arrays.items()}

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name][:]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def _output_named(name: str) -> Any:
    return property(lambda reply: reply.columns.get(name))


class StoredReply(Reply):
    """Each use of an output reads it whole, so take rows first: they come as a plain Reply."""

    columns: StoredColumns

    value = _output_named("value")
    q = _output_named("q")
    logits = _output_named("logits")
    action = _output_named("action")
    mixed_strategy = _output_named("mixed_strategy")
    ranking = _output_named("ranking")

    def __init__(self, columns: StoredColumns) -> None:
        object.__setattr__(self, "columns", columns)

    @classmethod
    def of(cls, parts: Iterable[Reply], store: Store) -> "StoredReply":
        """One batch's reply after another's, with only one of them in memory at a time."""
        columns = StoredColumns(store)
        for part in parts:
            columns.append(part.outputs())
        return cls(columns)

    def outputs(self) -> Mapping[str, Array]:
        return self.columns

    def __getitem__(self, rows: slice | Array) -> Reply:
        return Reply(**self.columns.rows(rows))

    def seen_through(self, symmetry: Symmetry) -> Reply:
        return self[:].seen_through(symmetry)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain Reply, since the file cannot go with it."""
        return Reply, tuple(getattr(self, output.name) for output in fields(Reply))
