"""The last step of a build: storing the whole plies without their keys."""

from collections.abc import Iterator

import numpy as np

from c4oracle.db.building.budget import MemoryBudget
from c4oracle.db.building.regions import is_covered
from c4oracle.db.format import dense, signs
from c4oracle.db.format.manifest import DERIVED, DERIVED_SIGNS, NEXT_FORM, Manifest, count_positions
from c4oracle.db.format.slots import count_slots, slots_of
from c4oracle.db.format.table import Table
from c4oracle.db.outcomes import count_outcomes
from c4oracle.solver.common.arrays import Scores, slices
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE

FEWEST_DENSE = 1000
"""The keys of fewer positions take less than a page."""
FEWEST_DERIVED = 8_000_000
"""A derived score takes a look-up for each move, which only the saving of megabytes is worth."""
_DEEPEST_DENSE = 18  # numbering a ply's colourings takes a table of 2 ** ply entries
_MOST_SLOTS_PER_POSITION = 3  # late in a game, most colourings hold a line of four


def needs_compacting(manifest: Manifest) -> bool:
    """Whether `compact` has anything to do."""
    return any(ply not in manifest.outcomes or _is_better_dense(manifest, ply) for ply in _whole_plies(manifest))


def compact(table: Table, budget: MemoryBudget, progress: Progress | None) -> None:
    """Count the outcomes of a complete database's whole plies, and drop their keys. Each ply is saved as it is done."""
    _record_outcomes(table, progress)
    for ply in reversed(_whole_plies(table.manifest)):
        manifest = table.manifest
        if not _is_better_dense(manifest, ply):
            continue
        is_large = count_positions(manifest.layers[ply]) >= FEWEST_DERIVED
        derived = DERIVED_SIGNS if table.is_weak else DERIVED
        form = derived if is_large and manifest.forms.get(ply + 1) == NEXT_FORM[derived] else NEXT_FORM[derived]
        encoded = list(_encoded_blocks(table, ply, form, budget, progress))
        with table.editing() as edit:
            edit.replace_keyed(ply, form, encoded)
    if table.manifest.weak:
        _share_with_weak_table(table)


def _share_with_weak_table(table: Table) -> None:
    """Signs need no room of their own where there are exact scores."""
    with table.editing() as edit:
        exact = edit.manifest
        weak = exact.weak
        assert weak is not None
        if all(is_covered(region, exact) for region in weak.regions):
            exact.weak = None
        elif weak.complete:
            for ply in set(_whole_plies(exact)) & set(_whole_plies(weak)):
                weak.layers[ply] = exact.layers[ply]
                weak.forms.pop(ply, None)
                if ply in exact.forms:
                    weak.forms[ply] = exact.forms[ply]


def _whole_plies(manifest: Manifest) -> list[int]:
    """Those of which a complete database holds every position."""
    widest = manifest.regions[0]
    return [] if widest.root else [ply for ply in sorted(manifest.layers) if ply <= widest.depth]


def _is_better_dense(manifest: Manifest, ply: int) -> bool:
    positions = count_positions(manifest.layers[ply])
    if not manifest.board.is_tuned:
        return False
    if ply in manifest.forms or ply > _DEEPEST_DENSE or positions < FEWEST_DENSE:
        return False
    return count_slots(manifest.board, ply) <= _MOST_SLOTS_PER_POSITION * positions


def _record_outcomes(table: Table, progress: Progress | None) -> None:
    """Counting them again would take `info` a scan of every ply."""
    whole_plies = _whole_plies(table.manifest)
    counted = count_outcomes(table, Stage(progress, "counting outcomes"))
    with table.editing() as edit:
        edit.manifest.outcomes = {row.ply: row.recorded for row in counted if row.ply in whole_plies}


def _encoded_blocks(
    table: Table, ply: int, form: str, budget: MemoryBudget, progress: Progress | None
) -> Iterator[dense.Encoded]:
    """As many blocks as memory allows are filled in by one scan of the ply."""
    slots = slots_of(table.board, ply)
    codec = signs if table.is_weak else dense
    blocks = codec.shapes_by_block(slots)
    slots_per_block = blocks[0].stop * len(slots.colourings)
    stage = Stage(progress, f"packing ply {ply}", count_positions(table.manifest.layers[ply]))
    for part in slices(len(blocks), max(budget.slots_to_fill // slots_per_block, 1)):
        first_shape = blocks[part][0].start
        scores = _scores_by_shape(table, ply, slice(first_shape, blocks[part][-1].stop), stage)
        for shapes in blocks[part]:
            rows = scores[shapes.start - first_shape : shapes.stop - first_shape]
            encoded = codec.encode(slots, shapes, rows, is_derived=form in NEXT_FORM)
            stage.advance(encoded.positions)
            yield encoded


def _scores_by_shape(table: Table, ply: int, shapes: slice, stage: Stage) -> Scores:
    board = table.board
    slots = slots_of(board, ply)
    scores = np.full((shapes.stop - shapes.start, len(slots.colourings)), NO_SCORE, np.int8)
    for block in table.scan(ply):
        for keys in (block.keys, bitboards.mirrored(board, block.keys)):  # a symmetric shape has a slot for each twin
            places = slots.of_keys(keys, bitboards.filled(board, keys)) - shapes.start * len(slots.colourings)
            is_wanted = (places >= 0) & (places < scores.size)
            scores.ravel()[places[is_wanted]] = block.scores[is_wanted]
        stage.advance(0)
    return scores
