"""A weak table says who wins, and never passes for a score."""

import shutil

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.building import compacting
from c4oracle.db.format import signs
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.candidates import candidate_keys
from c4oracle.db.format.manifest import DENSE, DERIVED_SIGNS, SIGNS
from c4oracle.db.format.table import Table
from c4oracle.solver import InputError, Position, Solver
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE
from tests.db.support import SMALL, stored
from tests.support import FIXTURES

EXACT_DEPTH = 7
WEAK_DEPTH = 10


@pytest.fixture(scope="module")
def truth(db_4x4):
    return db.Oracle(db_4x4)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """4x4, exact to ply 7 and weak to ply 10, with a derived ply."""
    path = tmp_path_factory.mktemp("weak") / "db"
    db.build(path, EXACT_DEPTH, board=SMALL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compacting, "FEWEST_DERIVED", 1)
        db.build(path, WEAK_DEPTH, weak=True)
    return path


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copy(built, tmp_path / "db")


def keys_of(truth, *plies):
    return np.concatenate([block.keys for ply in plies for block in truth.database.scan(ply)])


def test_it_takes_every_form(built):
    forms = Table(built, weak=True).manifest.forms
    assert [forms[ply] for ply in range(7, 11)] == [DENSE, SIGNS, DERIVED_SIGNS, SIGNS]


@pytest.mark.parametrize("slots_per_block", [1, 1000, 1 << 20])
@pytest.mark.parametrize("ply", [8, 9, 10])
def test_every_board_has_its_sign_or_none(truth, tmp_path, monkeypatch, ply, slots_per_block):
    monkeypatch.setattr(compacting, "FEWEST_DERIVED", 1)
    monkeypatch.setattr(signs, "_SLOTS_PER_BLOCK", slots_per_block)
    db.build(tmp_path / "db", WEAK_DEPTH, board=SMALL, weak=True)
    folded = np.concatenate(list(candidate_keys(SMALL, ply)))
    scores = truth.database.lookup(folded)
    expected = np.where(scores == NO_SCORE, NO_SCORE, np.sign(scores)).tolist()
    assert Table(tmp_path / "db", weak=True).lookup(folded).tolist() == expected
    one_by_one = Table(tmp_path / "db", weak=True)
    images = bitboards.mirrored(SMALL, folded[::7]).tolist()
    assert [one_by_one.score_of(key, bitboards.filled(SMALL, key)) for key in images] == expected[::7]


def test_who_wins_takes_no_search(built, truth):
    oracle = db.Oracle(built)
    keys = keys_of(truth, 8, 9, 10)
    expected = truth.value_states(keys).tolist()
    assert oracle.value_states(keys).tolist() == expected
    assert [oracle.value(Position(SMALL, key)) for key in keys[::50].tolist()] == expected[::50]
    assert oracle.nodes == 0


@pytest.mark.parametrize(("low", "high"), [(-32, 32), (-1, 1), (0, 1), (-1, 0), (2, 3), (-3, -2), (-2, 2), (1, 1)])
def test_every_range_gets_the_true_score(built, truth, low, high):
    keys = keys_of(truth, 8, 9, 10, 11)
    assert db.Oracle(built).score_states(keys, low, high).tolist() == truth.score_states(keys, low, high).tolist()


def test_so_does_a_single_call(built, truth):
    positions = [Position(SMALL, key) for key in keys_of(truth, 7, 8, 9, 10)[::40].tolist()]
    oracle = db.Oracle(built)
    for method in ("score", "move_scores", "best_actions", "line"):
        assert list(map(getattr(oracle, method), positions)) == list(map(getattr(truth, method), positions))


def test_an_exact_search_starts_from_who_wins(built, truth):
    keys = keys_of(truth, 8)
    knowing, plain = db.Oracle(built, threads=1), Solver(SMALL, threads=1)
    for solver in (knowing, plain):
        solver.score_states(keys)
    assert 0 < knowing.nodes < plain.nodes / 2


def test_a_cache_gets_only_true_scores(built, truth, tmp_path):
    keys = keys_of(truth, 8, 9)
    with db.Oracle(built, cache=tmp_path / "cache") as oracle:
        oracle.value_states(keys)
        oracle.score_states(keys[::2])
        for key in keys[1::20].tolist():
            oracle.score(Position(SMALL, key))
    with db.Oracle(use_db=False, board=SMALL, cache=tmp_path / "cache") as later:
        assert later.score_states(keys).tolist() == truth.score_states(keys).tolist()


def test_an_export_has_scores_or_values(built, tmp_path):
    assert db.export(tmp_path / "scores.npz", built) == db.info(built).positions
    db.export(tmp_path / "values.npz", built, weak=True, min_ply=WEAK_DEPTH)
    with np.load(tmp_path / "values.npz") as arrays:
        assert "scores" not in arrays
        assert arrays["values"].tolist() == Solver(SMALL).label(arrays["boards"], moves=False).values.tolist()
    with pytest.raises(InputError, match="--weak writes that"):
        db.export(tmp_path / "none.csv", built, min_ply=WEAK_DEPTH)


def test_info_counts_both_tables(built, db_4x4, truth, run):
    info = db.info(built)
    assert (info.depth, info.format, info.complete) == (EXACT_DEPTH, 3, True)
    assert info.positions == len(keys_of(truth, *range(8)))
    assert info.weak_positions == len(keys_of(truth, 8, 9, 10))
    assert info.outcomes == db.info(db_4x4).outcomes[: WEAK_DEPTH + 1]
    assert "who wins to ply 10" in run("db", "info", built).stdout


def test_verify_checks_the_last_scores_against_the_weak_table(built, truth):
    verified = db.verify(built, sample=10)
    assert verified.negamax_checked == len(keys_of(truth, *range(10)))
    assert verified.searched == 20
    assert verified.weak_positions == db.info(built).weak_positions


@pytest.mark.parametrize(("ply", "level"), [(5, "negamax"), (6, "search")])
def test_verify_finds_a_wrong_sign(tmp_path, ply, level):
    db.build(tmp_path / "db", 6, board=SMALL, weak=True)
    table = Table(tmp_path / "db", weak=True)
    (block,) = table.scan(ply)
    with table.editing() as edit:
        edit.manifest.layers[ply] = edit.store(Block(block.keys, np.where(block.scores == 0, np.int8(1), block.scores)))
    with pytest.raises(db.DatabaseError, match="is wrong"):
        db.verify(tmp_path / "db", level=level)


def test_a_build_that_is_stopped_again_and_again_gives_the_same_signs(built, tmp_path):
    path = tmp_path / "db"
    db.build(path, EXACT_DEPTH, board=SMALL)
    stages = set()

    def stop_at_each_new_stage(stage, done, total):
        if stage not in stages:
            stages.add(stage)
            raise KeyboardInterrupt

    for _ in range(40):
        try:
            db.build(path, WEAK_DEPTH, weak=True, progress=stop_at_each_new_stage)
        except KeyboardInterrupt:
            assert db.verify(path, level="negamax").digest == db.verify(built, level="checksums").digest
        else:
            break
    assert "solving ply 10" in stages
    assert db.verify(path, level="negamax").weak_digest == db.verify(built, level="negamax").weak_digest


@pytest.mark.parametrize(
    "steps",
    [
        [{"depth": 12, "weak": True}],
        [{"depth": 9}],
        [{"depth": 8}, {"depth": 11, "weak": True}],
        [{"depth": 10, "root": "12"}],
        [{"depth": 14, "root": "12", "weak": True}, {"depth": 10}],
    ],
)
def test_either_table_extends(copy, truth, steps):
    for step in steps:
        assert db.build(copy, **step).complete
    db.verify(copy, sample=10)
    exact = stored(copy)
    assert exact.scores.tolist() == truth.score_states(exact.keys).tolist()
    keys = keys_of(truth, 8, 9, 10)
    assert Table(copy, weak=True).lookup(keys).tolist() == truth.value_states(keys).tolist()


def test_exact_scores_take_the_weak_tables_place(copy):
    info = db.build(copy, WEAK_DEPTH)
    assert (info.weak_regions, info.format) == ([], 2)


@pytest.mark.parametrize("name", ["database-format-1.c4db", "database-format-2.c4db", "partial-format-1.c4db"])
def test_an_older_file_extends(tmp_path, name):
    path = shutil.copy(FIXTURES / name, tmp_path / "db")
    before = db.verify(path, level="checksums").digest
    info = db.info(path)
    assert db.build(path, info.depth + 1, root=info.root, weak=True).weak_positions > 0
    assert db.verify(path, sample=10).digest == before


def test_the_fixture_of_format_3_opens(built):
    verified = db.verify(FIXTURES / "database-format-3.c4db", sample=10)
    expected = db.verify(built, level="checksums")
    assert (verified.digest, verified.weak_digest) == (expected.digest, expected.weak_digest)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["tictactoe", "4x3:3"])
def test_other_games_have_one_too(tmp_path, run, board):
    run("db", "build", tmp_path / "db", "--depth", 5, "--board", board, "--weak")
    db.verify(tmp_path / "db", sample=10)
    oracle, solver = db.Oracle(tmp_path / "db"), Solver(board)
    states = oracle.game.uniform_states(4, 50, np.random.default_rng(0))
    assert (
        oracle.label_states(states, weak=True).move_scores.tolist()
        == solver.label_states(states, weak=True).move_scores.tolist()
    )
    assert oracle.value("") == solver.value("")
    assert oracle.nodes == 0
    assert oracle.score_states(states).tolist() == solver.score_states(states).tolist()
    assert oracle.move_scores("") == solver.move_scores("")


@pytest.mark.parametrize("weak", [True, False])
def test_a_caches_export_of_who_wins_has_all_that_it_knows(tmp_path, weak):
    games = ["554665544224426231", "55466554422442623"]
    with db.Oracle(cache=tmp_path / "cache") as oracle:
        values = oracle.label(games, weak=weak, moves=False).values
    db.export(tmp_path / "out.npz", tmp_path / "cache", weak=True)
    assert sorted(np.load(tmp_path / "out.npz")["values"]) == sorted(values)
    assert values.any()
