"""The manifest: what a file holds, and the checksum of every block. See db/format/README.md."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from c4oracle.db.errors import DamageError, NewerFormatError
from c4oracle.db.format.blocks import CHECKSUM_BYTES, checksum, compress, decompress
from c4oracle.solver.board import Board
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.games.bitboards import Keys

# A layer: the list of one ply's blocks, in key order. It tells which block would hold a key.


class Entry(NamedTuple):
    """What the manifest knows of one block."""

    first: int
    """Its lowest key. In a dense ply, its lowest shape number."""
    positions: int
    solved: int
    checksum: str
    """In hex. It is also the block's key in LMDB."""


Layer: TypeAlias = list[Entry]


def count_positions(layer: Layer) -> int:
    """The keys in all its blocks."""
    return sum(entry.positions for entry in layer)


def count_solved(layer: Layer) -> int:
    """The keys that have a score."""
    return sum(entry.solved for entry in layer)


def block_index(layer: Layer, key: int) -> int:
    """The block in which a key belongs."""
    return int(np.searchsorted(_boundaries(layer), key, "right"))


def share_out(layer: Layer, keys: Keys) -> Iterator[tuple[int, slice]]:
    """For each block in which any of the sorted keys belong: its index, and its slice of the keys."""
    edges = np.concatenate(([0], np.searchsorted(keys, _boundaries(layer)), [len(keys)]))
    has_keys = edges[1:] > edges[:-1]
    for index in np.flatnonzero(has_keys).tolist():
        yield index, slice(edges[index], edges[index + 1])


def _boundaries(layer: Layer) -> Keys:
    """Where each block but the first starts. The first takes every key below the second."""
    return np.array([entry.first for entry in layer[1:]], np.int64)


# The manifest.

FORMAT = 3
FORMAT_WITHOUT_WEAK = 2
"""A file with no weak table is written as this, which more releases can read."""
MANIFEST_KEY = b"c4oracle"
DATABASE = "database"
CACHE = "cache"
DENSE = "dense"
DERIVED = "derived"
SIGNS = "signs"
DERIVED_SIGNS = "derived signs"
NEXT_FORM = {DERIVED: DENSE, DERIVED_SIGNS: SIGNS}
"""For each derived form, that of the ply which it follows from."""

_FORMAT_NUMBER = struct.Struct("<I")
_MOST_JSON_BYTES = 64 << 20


@dataclass
class Region:
    """All positions up to ply `depth` that follow `root`. Their keys are stored up to ply `listed`."""

    root: str
    depth: int
    listed: int
    frontier: Layer = field(default_factory=list)
    """While listing: the region's positions at ply `listed`."""
    successors: Layer = field(default_factory=list)
    """While listing: the lowest of its positions one ply on."""


@dataclass
class Manifest:
    """The table of contents of a database or cache."""

    kind: str
    """DATABASE or CACHE."""
    board: Board
    regions: list[Region] = field(default_factory=list)
    """What the builder was asked for. The first has the shortest root, and the others lie under it."""
    layers: dict[int, Layer] = field(default_factory=dict)
    """For each ply, its blocks in key order."""
    cpu_seconds: float = 0.0
    forms: dict[int, str] = field(default_factory=dict)
    """For each ply that is whole and has no keys: DENSE or DERIVED (see `dense`), or their like for `signs`."""
    outcomes: dict[int, list[int]] = field(default_factory=dict)
    """For each whole ply, if they were counted: its positions won, drawn, lost and finished."""
    journal: list[Entry] = field(default_factory=list)
    """A cache's latest blocks, of mixed plies. A key may be in several of them, and in a layer too."""
    weak: "Manifest | None" = None
    """A database's second table, which says only who wins. It shares the blocks that this one had when it began."""
    format: int = FORMAT_WITHOUT_WEAK
    """That of the file which it was read from."""

    @property
    def format_to_write(self) -> int:
        return FORMAT if self.weak else FORMAT_WITHOUT_WEAK

    @property
    def positions(self) -> int:
        """The stored keys, solved or not. One that a journal repeats counts each time."""
        return sum(map(count_positions, [*self.layers.values(), self.journal]))

    @property
    def positions_in_file(self) -> int:
        """With those of its weak table."""
        return self.positions + (self.weak.positions if self.weak else 0)

    @property
    def solved(self) -> int:
        """The stored keys that have a score."""
        return sum(map(count_solved, [*self.layers.values(), self.journal]))

    @property
    def complete(self) -> bool:
        """Whether every position of every region has its score."""
        is_listed = all(region.listed == region.depth for region in self.regions)
        return is_listed and self.solved == self.positions

    def checksums(self) -> set[str]:
        """Those of all the blocks that it needs."""
        layers = [*self.layers.values(), self.journal]
        for region in self.regions:
            layers += [region.frontier, region.successors]
        own = {entry.checksum for layer in layers for entry in layer}
        return own | self.weak.checksums() if self.weak else own

    def encode(self) -> bytes:
        """A checksum of the rest, the format's number, and the fields as compressed JSON."""
        text = json.dumps(self._fields(), sort_keys=True)
        body = _FORMAT_NUMBER.pack(self.format_to_write) + compress(text.encode())
        return checksum(body) + body

    def _fields(self) -> dict[str, Any]:
        fields = vars(self) | {"board": str(self.board), "regions": list(map(vars, self.regions))}
        del fields["format"], fields["weak"]
        return fields | {"weak": self.weak._fields()} if self.weak else fields

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        """The inverse of `encode`. Raises DamageError or NewerFormatError."""
        body = data[CHECKSUM_BYTES:]
        if checksum(body) != data[:CHECKSUM_BYTES]:
            raise DamageError("the manifest fails its checksum")
        try:
            (format_number,) = _FORMAT_NUMBER.unpack_from(body)
            if format_number > FORMAT:
                raise NewerFormatError(format_number)
            fields = json.loads(decompress(body[_FORMAT_NUMBER.size :], _MOST_JSON_BYTES))
            return _read_manifest(fields, format_number, (DENSE, DERIVED))
        except (struct.error, InputError, ValueError, KeyError, TypeError, AttributeError):
            raise DamageError("the manifest is malformed") from None


def _read_manifest(fields: Any, format_number: int, known_forms: tuple[str, ...]) -> Manifest:
    manifest = Manifest(
        kind=fields["kind"],
        board=Board.parse(fields["board"]),
        regions=[_read_region(region) for region in fields["regions"]],
        layers={int(ply): _read_layer(rows) for ply, rows in fields["layers"].items()},
        cpu_seconds=float(fields["cpu_seconds"]),
        forms={int(ply): known_forms[known_forms.index(form)] for ply, form in fields.get("forms", {}).items()},
        outcomes={int(ply): _read_counts(row) for ply, row in fields.get("outcomes", {}).items()},
        journal=_read_layer(fields.get("journal", [])),
        format=format_number,
    )
    if not manifest.board.has_keys or (manifest.forms and not manifest.board.is_tuned):
        raise DamageError(f"the manifest holds what {manifest.board} cannot have")
    for ply, form in manifest.forms.items():
        if ply not in manifest.layers or (form in NEXT_FORM and manifest.forms.get(ply + 1) != NEXT_FORM[form]):
            raise DamageError(f"the manifest lacks what ply {ply} needs")
    if "weak" in fields:
        manifest.weak = _read_manifest(fields["weak"], format_number, (*known_forms, SIGNS, DERIVED_SIGNS))
        if manifest.weak.board != manifest.board or not manifest.weak.regions:
            raise DamageError("the manifest's weak table is not for its board")
    return manifest


def _read_counts(row: Any) -> list[int]:
    won, drawn, lost, finished = map(int, row)
    return [won, drawn, lost, finished]


def _read_region(fields: Any) -> Region:
    region = Region(**fields)
    region.frontier = _read_layer(region.frontier)
    region.successors = _read_layer(region.successors)
    return region


def _read_layer(rows: Any) -> Layer:
    """The conversions raise for JSON of any other shape."""
    return [
        Entry(int(first), int(positions), int(solved), bytes.fromhex(name).hex())
        for first, positions, solved, name in rows
    ]
