"""What a build stores, and what it refuses."""

import shutil

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.building.budget import most_positions
from c4oracle.db.building.regions import follows
from c4oracle.db.format.table import Table
from c4oracle.solver import Board, InputError, Position, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.db.support import EARLY_GAME, EARLY_SCORE, LATE_GAME, LATE_MOVE_SCORES, SMALL, digest
from tests.support import run_python


def count_positions(info):
    """With mirror images apart and finished games included, as in the published counts."""
    return sum(row.won + row.drawn + row.lost for row in info.outcomes)


@pytest.mark.slow
def test_the_whole_4x4_game_equals_minimax(db_4x4):
    keys, move_scores = naive.whole_4x4()
    folded = bitboards.folded(SMALL, keys)
    assert (Table(db_4x4).lookup(folded) == move_scores.max(axis=1)).all()
    assert db.info(db_4x4).positions == len(np.unique(folded))


def test_the_4x4_game_has_the_published_count(db_4x4):
    info = db.info(db_4x4)
    assert info.complete
    assert count_positions(info) == 161_029


@pytest.mark.slow
def test_the_whole_5x4_game(tmp_path):
    db.build(tmp_path / "db", 99, board="5x4")
    info = db.info(tmp_path / "db")
    assert info.depth == 20
    assert count_positions(info) == 3_945_711
    with db.Oracle(tmp_path / "db") as oracle:
        assert oracle.move_scores("") == Solver("5x4").move_scores("")
        assert oracle.nodes == 0


def test_a_subtree_holds_what_follows_its_root(tmp_path):
    built = db.build(tmp_path / "db", 20, root=LATE_GAME)
    layers = [bitboards.folded(Board(), Position.from_moves(LATE_GAME).to_states())]
    for _ in range(3):
        layers.append(bitboards.successors(Board(), layers[-1]))
    keys = np.concatenate(layers)
    assert built.positions == len(keys)
    assert built.root == LATE_GAME
    assert built.depth == 20
    assert (Table(tmp_path / "db").lookup(keys) == Solver().score_states(keys)).all()
    with db.Oracle(tmp_path / "db") as oracle:
        assert oracle.move_scores(LATE_GAME) == LATE_MOVE_SCORES
        assert oracle.nodes == 0
        assert oracle.score(EARLY_GAME) == EARLY_SCORE


def test_a_build_reports_each_stage_up_to_its_total(tmp_path):
    last_reports = {}

    def note(stage, done, total):
        last_reports[stage] = (done, total)

    db.build(tmp_path / "db", 2, board="4x4", progress=note)
    assert list(last_reports.items()) == [
        ("listing ply 1", (1, None)),
        ("listing ply 2", (11, None)),
        ("solving ply 2", (8, 8)),
        ("solving ply 1", (2, 2)),
        ("solving ply 0", (1, 1)),
        ("counting outcomes", (11, None)),
    ]


@pytest.fixture
def extended(tmp_path):
    """A 4x4 database to ply 5, and to ply 10 under a root."""
    db.build(tmp_path / "db", 5, board="4x4")
    db.build(tmp_path / "db", 10, root="123")
    return tmp_path / "db"


def test_extending_under_a_root_adds_a_region(tmp_path):
    shallow = db.build(tmp_path / "db", 5, board="4x4")
    rooted = db.build(tmp_path / "db", 10, root="123")
    assert rooted.regions == [{"root": "", "depth": 5}, {"root": "123", "depth": 10}]
    assert rooted.depth == 5
    assert rooted.positions > shallow.positions
    assert db.verify(tmp_path / "db").complete


def test_a_region_answers_for_its_mirror_image_too(extended):
    with db.Oracle(extended) as oracle:
        oracle.label(["1231234", "4324321"])
        assert oracle.nodes == 0


@pytest.mark.parametrize(("root", "depth"), [("", 4), ("4321", 9)])
def test_asking_for_what_is_there_changes_nothing(extended, root, depth):
    before = extended.read_bytes()
    db.build(extended, depth, root=root)
    assert extended.read_bytes() == before


def test_a_wider_region_takes_the_place_of_those_inside_it(extended, db_4x4):
    assert db.build(extended, 16).regions == [{"root": "", "depth": 16}]
    assert digest(extended) == digest(db_4x4)


@pytest.mark.parametrize(
    ("moves", "root", "expected"),
    [
        ("12", "12", True),
        ("1234", "12", True),
        ("3412", "12", True),
        ("431", "12", True),
        ("21", "12", False),
        ("213", "12", False),
        ("1", "12", False),
    ],
)
def test_a_position_follows_a_root_by_any_order_of_moves_or_in_the_mirror(moves, root, expected):
    assert follows(Position.from_moves(moves, SMALL), Position.from_moves(root, SMALL)) == expected


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.iterdir()}


def test_other_files_are_never_overwritten(tmp_path, db_4x4):
    shutil.copy(db_4x4, tmp_path / "4x4")
    db.build(tmp_path / "rooted", 18, root=LATE_GAME)
    db.Oracle(cache=tmp_path / "cache").close()
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    before = contents(tmp_path)
    for path in before:
        with pytest.raises(InputError, match=r"different database|not a"):
            db.build(path, 13, board="7x6", root=EARLY_GAME)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"depth": 30}, r"cannot fit.* estimated [0-9,]+ MB"),
        ({"depth": 2, "root": "445"}, "at least 3"),
        ({"depth": 9, "root": "1212121"}, "finished game"),
        ({"depth": 9, "root": "19"}, "the root '19': move 2"),
        ({"depth": 2, "memory": "100MB", "threads": 2}, "at least 388MB"),
        ({"depth": 2, "time_limit": -1}, "time limit"),
        ({"depth": 2, "time_limit": float("nan")}, "time limit"),
    ],
)
def test_impossible_settings_are_refused_before_any_file_is_made(tmp_path, settings, reason):
    with pytest.raises(InputError, match=reason):
        db.build(tmp_path / "db", **settings)
    assert not list(tmp_path.iterdir())


def test_the_estimate_is_an_upper_bound_near_the_truth():
    packaged_positions = 9_188_816
    assert packaged_positions < most_positions(Position.from_moves(""), 12) < 1.5 * packaged_positions


@pytest.mark.slow
def test_the_lmdb_format_does_not_follow_the_environment(tmp_path):
    code = "from c4oracle import db; db.build('db', 16, board='4x4')"
    run_python(code, cwd=tmp_path, LMDB_DEFAULT_LIB_VERSION="1")
    magic_and_version = (tmp_path / "db").read_bytes()[16:24]
    assert magic_and_version == bytes.fromhex("dec0efbe01000000")
