"""A cache's file holds all that was saved, whether that is in its journal or in its layers."""

import shutil
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c4oracle import db
from c4oracle.db.cache import Cache
from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks, editing, journal_table, storage, table
from c4oracle.db.format.blocks import BARE_WIN, Block, is_exact, joined, most_exact
from c4oracle.db.format.editing import Edit
from c4oracle.solver import Board, C4OracleError, game_for
from tests.db.support import EARLY_GAME, LATE_GAME, LATE_MOVE_SCORES
from tests.db.test_damage import damaged_copy
from tests.support import FIXTURES

GAME = game_for("7x6")
FIXTURE = FIXTURES / "cache-format-2.c4db"
FIXTURE_DIGEST = "105c756b5f3e363190863b58daacf8cf674efc99c3de0e24fd784a9f38b57a1d"
FULL = 300
SMALL_BLOCK = 16


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(journal_table, "JOURNAL_POSITIONS", FULL)
    monkeypatch.setattr(journal_table, "MOST_SMALL_BLOCKS", 3)
    monkeypatch.setattr(journal_table, "_BLOCKS_PER_TRANSACTION", 2)
    for module in (editing, journal_table, table):
        monkeypatch.setattr(module, "BLOCK_SIZE", SMALL_BLOCK)


@pytest.fixture(scope="module")
def keys():
    rng = np.random.default_rng(0)
    states = np.concatenate([GAME.uniform_states(ply, 300, rng) for ply in (9, 10, 12)])
    return np.unique(GAME.canonical(states))


def opened(path):
    return Cache(path, GAME.board).table


def some_results(keys, count, seed):
    """Made-up scores that follow from the keys. About half say only who wins."""
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.choice(keys, count, replace=False))
    scores = chosen % 7 - 3
    return Block(chosen, np.where(rng.random(count) < 0.5, scores, np.sign(scores) * BARE_WIN).astype(np.int8))


def pairs(block):
    return sorted(zip(block.keys.tolist(), block.scores.tolist(), strict=True))


def content(cache_table):
    return joined([block for ply in cache_table.plies for block in cache_table.scan(ply)])


def fill(writer, keys, sizes):
    """Save so many results each time. Returns what the file should then hold."""
    saved = [some_results(keys, size, seed) for seed, size in enumerate(sizes)]
    for results in saved:
        writer.append(results)
        writer.empty_full_journal()
    return most_exact(saved)


@pytest.mark.usefixtures("small_limits")
def test_a_reader_finds_the_most_exact_of_all_saves_at_every_step(path, keys):
    writer = opened(path)
    reader = opened(path)
    expected = blocks.EMPTY
    for seed, size in enumerate([5, 5, 5, 5, 5, 200, 200, 3, 400, 7, 100]):
        results = some_results(keys, size, seed)
        writer.append(results)
        writer.empty_full_journal()
        expected = most_exact([expected, results])
        assert reader.lookup(keys).tolist() == expected.scores_of(keys).tolist()
        assert pairs(content(reader)) == pairs(expected)
        assert list(map(reader.score_of_folded, keys.tolist())) == expected.scores_of(keys).tolist()


@pytest.mark.usefixtures("small_limits")
def test_a_save_rewrites_no_block(path, keys):
    writer = opened(path)
    fill(writer, keys, [FULL, 5])
    before = writer.manifest.checksums()
    writer.append(some_results(keys, 10, seed=9))
    assert writer.manifest.checksums() > before


@pytest.mark.usefixtures("small_limits")
def test_small_blocks_are_joined(path, keys):
    writer = opened(path)
    fill(writer, keys, [2, 2, 2, 2])
    assert len(writer.manifest.journal) == 1


@pytest.mark.usefixtures("small_limits")
def test_a_full_journal_leaves_the_file_and_every_reader(path, keys):
    writer = opened(path)
    fill(writer, keys, [FULL - 1])
    reader = opened(path)
    fill(writer, keys, [20])
    reader.refresh()
    assert reader.manifest.journal == []
    assert len(reader.journal.results.keys) == 0


@pytest.mark.usefixtures("small_limits")
def test_a_save_made_while_the_journal_is_emptied_is_kept(path, keys):
    early = some_results(keys, FULL, seed=0)
    late = some_results(keys, 20, seed=1)
    writer = opened(path)
    writer.append(early)
    opened(path).append(late)
    writer.empty_full_journal()
    assert pairs(content(opened(path))) == pairs(most_exact([early, late]))


@pytest.mark.usefixtures("small_limits")
def test_stopping_while_the_journal_is_emptied_loses_nothing(path, keys, monkeypatch):
    results = some_results(keys, FULL, seed=0)
    writer = opened(path)
    writer.append(results)
    merge = Edit.merge

    def stop_at_the_last_ply(edit, ply, new):
        if ply == 12:
            raise KeyboardInterrupt
        merge(edit, ply, new)

    monkeypatch.setattr(Edit, "merge", stop_at_the_last_ply)
    with pytest.raises(KeyboardInterrupt):
        writer.empty_full_journal()
    assert pairs(content(opened(path))) == pairs(results)
    assert db.info(path).positions == FULL


@pytest.mark.usefixtures("small_limits")
def test_decoded_blocks_keep_to_their_limit(path, keys):
    expected = fill(opened(path), keys, [600])
    reader = opened(path)
    reader.kept_blocks = 3
    assert list(map(reader.score_of_folded, expected.keys.tolist())) == expected.scores.tolist()
    assert sum(len(block.keys) for block in reader._blocks.values()) <= 3 * SMALL_BLOCK


@pytest.mark.usefixtures("small_limits")
def test_info_verify_and_export_do_not_depend_on_where_results_are(path, tmp_path, keys):
    expected = fill(opened(path), keys, [FULL, 100, 100])
    settled = opened(tmp_path / "settled")
    settled.append(expected)
    settled.empty_full_journal()

    assert db.info(path).positions == len(expected.keys)
    assert db.info(path).outcomes == db.info(settled.path).outcomes
    assert db.verify(path, level="checksums").digest == db.verify(settled.path, level="checksums").digest
    assert db.export(tmp_path / "out.csv", path) == np.count_nonzero(is_exact(expected.scores))


def test_verify_finds_a_wrong_score_in_the_journal(path):
    key = GAME.canonical(db.Oracle().states_of([LATE_GAME]))
    opened(path).append(Block(key, np.array([max(LATE_MOVE_SCORES) + 1], np.int8)))
    with pytest.raises(db.DatabaseError, match="a fresh search gives"):
        db.verify(path)


@pytest.mark.parametrize("board", ["4x4", "7x6", "7x8", "8x6"])
def test_one_key_is_folded_as_a_batch_is(path, board):
    game = game_for(board)
    states = game.uniform_states(12, 100, np.random.default_rng(0))
    folded = Cache(path, Board.parse(board)).table.folded
    assert list(map(folded, states.tolist())) == game.canonical(states).tolist()


def test_a_stored_file_of_format_2_has_its_digest():
    assert db.verify(FIXTURE, level="checksums").digest == FIXTURE_DIGEST


def test_a_stored_file_of_format_2_answers_from_its_layers_and_its_journal(path):
    with db.Oracle(use_db=False, cache=shutil.copy(FIXTURE, path)) as oracle:
        assert oracle.move_scores(LATE_GAME) == LATE_MOVE_SCORES
        assert oracle.value(EARLY_GAME) == 1
        assert oracle.nodes == 0


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("count", [10, FULL])
def test_a_file_of_format_1_grows(path, keys, count):
    writer = opened(shutil.copy(FIXTURES / "cache-format-1.c4db", path))
    old = content(writer)
    new = fill(writer, keys, [count])
    assert pairs(content(opened(path))) == pairs(most_exact([old, new]))


def test_a_changed_byte_in_the_journal_is_refused(path, keys):
    writer = opened(path)
    fill(writer, keys, [50])
    with storage.transaction(path) as transaction:
        block = transaction.block(writer.manifest.journal[0].checksum)
    path.write_bytes(path.read_bytes().replace(block, block[:-1] + bytes([block[-1] ^ 1])))
    with pytest.raises(db.DatabaseError, match="fails its checksum"):
        db.Oracle(cache=path)


@pytest.mark.slow
def test_seeded_damage_gives_an_error_or_the_right_scores(path):
    expected = content(table.Table(FIXTURE))
    rng = np.random.default_rng(0)
    refusals = 0
    for _ in range(200):
        path.write_bytes(damaged_copy(FIXTURE.read_bytes(), rng))
        try:
            found = Block(expected.keys, opened(path).lookup(expected.keys)).solved()
        except C4OracleError:
            refusals += 1
        else:
            assert set(pairs(found)) <= set(pairs(expected))
    assert refusals > 20


SORTED_BLOCKS = st.dictionaries(
    st.integers(1, 30) | st.integers(1, 2**63 - 1), st.sampled_from([-BARE_WIN, -3, 0, 5, BARE_WIN]), min_size=1
).map(lambda scores: Block(np.array(sorted(scores)), np.array([scores[key] for key in sorted(scores)], np.int8)))


@given(SORTED_BLOCKS, SORTED_BLOCKS)
def test_merging_gives_what_sorting_does(old, new):
    assert list(map(list, blocks.merged(old, new))) == list(map(list, most_exact([old, new])))


@given(SORTED_BLOCKS)
def test_a_plain_block_decodes_to_what_was_encoded(block):
    assert pairs(blocks.decode_plain(blocks.encode_plain(block).data)) == pairs(block)


@pytest.mark.parametrize(
    ("count", "gaps", "scores"),
    [(0, b"", b""), (1, b"\1" * 7, b"\0"), (1, b"\1" * 8, b""), (1, bytes(8), b"\0"), (1, b"\xff" * 8, b"\0")],
)
def test_a_malformed_plain_block_is_refused(count, gaps, scores):
    key_frame = blocks.compress(gaps)
    with pytest.raises(DamageError):
        blocks.decode_plain(struct.pack("<III", count, 0, len(key_frame)) + key_frame + blocks.compress(scores))
