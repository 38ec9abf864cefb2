"""The packaged database, against published counts and labels."""

import csv
import gzip
import hashlib
import json
import re

import numpy as np
import pytest

from c4oracle import db
from c4oracle.solver import Position, Solver
from tests.support import ROOT, run_python, shared

UCI_MARKS = {"x": 1, "b": 0, "o": -1}
UCI_VALUES = {"win": 1, "draw": 0, "loss": -1}
KAGGLE_ILLEGAL = -99


def test_it_is_whole_and_small():
    info = db.info(outcomes=False)
    assert info.depth == 14
    assert info.complete
    assert info.positions == 58_339_652
    assert info.weak_positions == 255_626_207
    assert info.bytes <= 35_000_000


@pytest.mark.slow
def test_it_has_the_published_digest():
    published = re.findall(r"`([0-9a-f]{64})`", (ROOT / "docs" / "database.md").read_text())
    checked = db.verify(level="checksums")
    assert published == [checked.digest, checked.weak_digest]


@pytest.mark.slow
def test_its_first_twelve_plies_are_those_of_the_release():
    """Those were searched at ply 12, and these follow by negamax from ply 14."""
    table = db.Oracle().database
    digest = hashlib.sha256(b"7x6")
    for block in (block for ply in range(13) for block in table.scan(ply)):
        digest.update(np.rec.fromarrays(block, formats="<i8,i1").tobytes())
    assert digest.hexdigest() == "107bcd15c2e373bdd55a6d121ea4beec79f70fbec9a17213aa1177ee81a3696b"


@pytest.mark.slow
@pytest.mark.parametrize("ply", [13, 14])
def test_a_sample_of_its_last_plies_equals_a_search(oracle, ply):
    states = oracle.game.uniform_states(ply, 150, np.random.default_rng(ply))
    assert oracle.stored_scores(oracle.game.canonical(states)).tolist() == Solver().score_states(states).tolist()


@pytest.mark.parametrize("ply", [15, 16])
def test_a_sample_of_its_weak_plies_equals_a_search(ply):
    oracle = db.Oracle()
    states = oracle.game.uniform_states(ply, 200, np.random.default_rng(ply))
    assert oracle.value_states(states).tolist() == Solver().value_states(states).tolist()
    assert oracle.nodes == 0


def test_its_counts_by_ply_are_the_published_ones():
    names = ("ply", "won", "drawn", "lost", "finished")
    with shared("outcomes-by-ply.csv").open() as file:
        published = [{name: int(row[name]) for name in names} for row in csv.DictReader(file)]
    counted = [{name: getattr(row, name) for name in names} for row in db.info().outcomes]
    assert counted[:15] == published[:15]


@pytest.mark.slow
def test_every_uci_label_agrees_with_no_search():
    lines = gzip.decompress(shared("uci-connect-4.data.gz").read_bytes()).decode().split()
    rows = [line.split(",") for line in lines]
    columns_from_the_bottom = np.array([[UCI_MARKS[mark] for mark in row[:-1]] for row in rows]).reshape(-1, 7, 6)
    boards = columns_from_the_bottom.swapaxes(1, 2)[:, ::-1]
    oracle = db.Oracle()
    assert len(rows) == 67_557
    assert oracle.label(boards, moves=False).values.tolist() == [UCI_VALUES[row[-1]] for row in rows]
    assert oracle.nodes == 0


def test_kaggle_move_scores_agree(oracle):
    rows = [json.loads(line) for line in shared("refmoves1k.jsonl").read_text().splitlines()[:40]]
    marks = np.array([row["board"] for row in rows]).reshape(-1, 6, 7)
    first_players_view = np.where(marks == 2, -1, marks)
    plies = np.count_nonzero(marks, axis=(1, 2), keepdims=True)
    labels = oracle.label(np.where(plies % 2 == 0, first_players_view, -first_players_view))
    move_scores = np.where(labels.legal, labels.move_scores, KAGGLE_ILLEGAL)
    assert move_scores.tolist() == [row["move score"] for row in rows]


def run_as_a_look_up(*arguments):
    """The output of a command that must not wait for the slow imports."""
    code = f"""
import sys
from c4oracle.cli.main import cli

cli({list(arguments)!r}, standalone_mode=False)
assert "numba" not in sys.modules
assert "filelock" not in sys.modules
"""
    return run_python(code).stdout


def test_a_stored_position_is_solved_without_slow_imports():
    assert run_as_a_look_up("solve", "", "445")


def test_a_stored_position_is_analysed_without_slow_imports_as_far_as_the_database_goes():
    analysis = json.loads(run_as_a_look_up("analyze", "4453", "--json"))
    assert len(analysis["line"]) == 10
    assert not analysis["line_complete"]


def test_the_full_line_goes_on_from_the_stored_one_to_the_end(run):
    stored = json.loads(run("analyze", "4453", "--json").stdout)
    full = json.loads(run("analyze", "4453", "--json", "--full-line").stdout)
    assert full["line_complete"]
    assert full["line"].startswith(stored["line"])
    assert Position.from_moves("4453" + full["line"]).is_over
