"""Plies with no keys hold just what they held with them."""

import shutil

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.building import budget, builder, compacting
from c4oracle.db.format import dense
from c4oracle.db.format.candidates import candidate_keys
from c4oracle.db.format.manifest import DENSE, DERIVED
from c4oracle.db.format.slots import slots_of
from c4oracle.db.format.table import Table
from c4oracle.solver import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE
from tests.db.support import SMALL, digest, stored
from tests.support import FIXTURES

DEPTH = 10
FIXTURE_DIGEST = "95b10e6f21bc9a264de6139ba72df95a3450d604be4fdd5fb3dd4b6549d12b91"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """4x4 to ply 10, as it is before its last step."""
    path = tmp_path_factory.mktemp("keyed") / "db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "compact", lambda *_: None)
        db.build(path, DEPTH, board=SMALL)
    return path


@pytest.fixture
def packed(keyed, tmp_path, monkeypatch):
    """The same with derived plies, several blocks to a ply, and memory for only one at a time."""
    monkeypatch.setattr(compacting, "FEWEST_DERIVED", 1)
    monkeypatch.setattr(dense, "_SLOTS_PER_RUN", 1)
    monkeypatch.setattr(budget, "_BYTES_PER_FILLED_SLOT", 10**9)
    path = shutil.copy(keyed, tmp_path / "db")
    db.build(path, DEPTH)
    return path


def every_board(ply):
    keys = np.concatenate(list(candidate_keys(SMALL, ply)))
    return np.append(keys, bitboards.mirrored(SMALL, keys))


def test_every_second_ply_is_derived(packed):
    assert Table(packed).manifest.forms == {10: DENSE, 9: DERIVED, 8: DENSE, 7: DERIVED}


def test_the_digest_and_the_counts_are_unchanged(keyed, packed):
    assert digest(packed) == digest(keyed)
    assert db.info(packed).positions == db.info(keyed).positions
    assert db.info(packed).outcomes == db.info(keyed).outcomes


@pytest.mark.parametrize("ply", [9, 10])
def test_a_board_that_is_finished_or_unreachable_has_no_score(keyed, packed, ply):
    keys = every_board(ply)
    expected = Table(keyed).lookup(bitboards.folded(SMALL, keys))
    assert (expected == NO_SCORE).any()
    assert Table(packed).lookup(keys).tolist() == expected.tolist()


@pytest.mark.parametrize("ply", [3, 9, 10])
def test_one_key_at_a_time_gets_the_same(keyed, packed, ply):
    keys = every_board(ply)[::3]
    table = Table(packed)
    found = [table.score_of(key, bitboards.filled(SMALL, key)) for key in keys.tolist()]
    assert found == Table(keyed).lookup(bitboards.folded(SMALL, keys)).tolist()


def test_it_extends_to_the_whole_game(packed, db_4x4, monkeypatch):
    db.build(packed, 16)
    extended = digest(packed)
    monkeypatch.undo()
    assert extended == digest(db_4x4)


def test_a_second_build_leaves_it_alone(packed):
    before = packed.stat().st_mtime_ns
    db.build(packed, DEPTH)
    assert packed.stat().st_mtime_ns == before


def test_a_scan_goes_on_when_the_keys_are_dropped_under_it(keyed, tmp_path):
    path = shutil.copy(keyed, tmp_path / "db")
    with Table(path).editing() as edit:
        whole = next(Table(keyed).scan(DEPTH))
        edit.manifest.layers[DEPTH] = edit.store(whole.part(slice(100))) + edit.store(whole.part(slice(100, None)))
    scan = Table(path).scan(DEPTH)
    first = next(scan)
    db.build(path, DEPTH)
    assert np.concatenate([first.keys, *(block.keys for block in scan)]).tolist() == whole.keys.tolist()


def test_a_build_under_a_root_keeps_its_keys(tmp_path):
    db.build(tmp_path / "db", DEPTH, root="1", board=SMALL)
    assert Table(tmp_path / "db").manifest.forms == {}


@pytest.mark.parametrize(("board", "ply"), [(Board(7, 6), 7), (Board(8, 6), 6), (Board(4, 14), 9), (Board(5, 4), 0)])
def test_each_slot_is_one_board_and_its_twin(board, ply):
    slots = slots_of(board, ply)
    keys = slots.keys_of(np.arange(slots.shape_count)).ravel()
    assert slots.of_keys(keys, bitboards.filled(board, keys)).tolist() == list(range(len(keys)))
    listed = np.concatenate(list(candidate_keys(board, ply)))
    assert listed.tolist() == np.unique(bitboards.folded(board, keys)).tolist()


def test_a_block_with_a_good_checksum_and_the_wrong_content_is_refused(packed):
    with Table(packed).editing() as edit:
        layers = edit.manifest.layers
        layers[10][0] = layers[10][0]._replace(checksum=layers[8][0].checksum)
    with pytest.raises(db.DatabaseError, match="is damaged"):
        stored(packed)


def test_a_derived_ply_without_its_next_is_refused(packed):
    with Table(packed).editing() as edit:
        del edit.manifest.forms[10]
    with pytest.raises(db.DatabaseError, match="lacks what ply 9 needs"):
        db.Oracle(packed)


def test_the_fixture_of_format_2_has_its_digest():
    path = FIXTURES / "database-format-2.c4db"
    assert DERIVED in Table(path).manifest.forms.values()
    assert db.verify(path).digest == FIXTURE_DIGEST
