"""The manifest: what a file holds, and the checksum of every block. See docs/database-format.md."""

import json
import struct
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import CHECKSUM_BYTES, checksum, compress, decompress
from c4oracle.solver.board import Board
from c4oracle.solver.common.errors import InputError

FORMAT = 1
MANIFEST_KEY = b"c4oracle"
DATABASE, CACHE = "database", "cache"
_MAX_BYTES = 64 << 20


class NewerFormatError(Exception):
    """Carries the format's number; `storage` adds the file's name."""


class Entry(NamedTuple):
    """One block."""

    first: int
    """Its lowest key."""
    positions: int
    solved: int
    checksum: str
    """In hex. It is also the block's key in LMDB."""


@dataclass
class Region:
    """All positions up to ply `depth` that follow `root`. Their keys are stored up to ply `listed`."""

    root: str
    depth: int
    listed: int
    frontier: list[Entry] = field(default_factory=list)
    """While listing: the region's positions at ply `listed`."""
    successors: list[Entry] = field(default_factory=list)
    """While listing: the lowest of its positions one ply on."""


@dataclass
class Manifest:
    kind: str
    board: Board
    regions: list[Region] = field(default_factory=list)
    layers: dict[int, list[Entry]] = field(default_factory=dict)
    """For each ply, its blocks in key order."""
    cpu_seconds: float = 0.0

    @property
    def positions(self) -> int:
        return sum(entry.positions for layer in self.layers.values() for entry in layer)

    @property
    def solved(self) -> int:
        return sum(entry.solved for layer in self.layers.values() for entry in layer)

    @property
    def complete(self) -> bool:
        return self.solved == self.positions and all(region.listed == region.depth for region in self.regions)

    def checksums(self) -> set[str]:
        lists = [*self.layers.values(), *(region.frontier + region.successors for region in self.regions)]
        return {entry.checksum for entries in lists for entry in entries}

    def encode(self) -> bytes:
        fields = {**asdict(self), "board": str(self.board)}
        body = struct.pack("<I", FORMAT) + compress(json.dumps(fields, sort_keys=True).encode())
        return checksum(body) + body

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        body = data[CHECKSUM_BYTES:]
        if checksum(body) != data[:CHECKSUM_BYTES]:
            raise DamageError("the manifest fails its checksum")
        try:
            (version,) = struct.unpack_from("<I", body)
            if version > FORMAT:
                raise NewerFormatError(version)
            fields = json.loads(decompress(body[4:], _MAX_BYTES))
            regions = [Region(**region) for region in fields["regions"]]
            for region in regions:
                region.frontier, region.successors = _entries(region.frontier), _entries(region.successors)
            layers = {int(ply): _entries(layer) for ply, layer in fields["layers"].items()}
            return cls(fields["kind"], Board.parse(fields["board"]), regions, layers, float(fields["cpu_seconds"]))
        except (struct.error, InputError, ValueError, KeyError, TypeError, AttributeError):
            raise DamageError("the manifest is malformed") from None


def _entries(rows: list[Entry]) -> list[Entry]:
    return [Entry(int(row[0]), int(row[1]), int(row[2]), bytes.fromhex(row[3]).hex()) for row in rows]
