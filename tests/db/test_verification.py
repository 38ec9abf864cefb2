"""Each level of `verify` catches what the one before cannot."""

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.table import Table
from c4oracle.solver import InputError


@pytest.fixture
def path(tmp_path):
    """A sound 4x4 database to ply 4. Each ply is one block."""
    db.build(tmp_path / "db", 4, board="4x4")
    return tmp_path / "db"


def read_ply(path, ply):
    return next(Table(path).scan(ply))


def replace_ply(path, ply, block):
    """The new block gets a good checksum."""
    with Table(path).editing() as edit:
        edit.manifest.layers[ply] = edit.store(block)


def test_keys_of_another_ply_fail_the_first_level(path):
    replace_ply(path, 2, read_ply(path, 3))
    with pytest.raises(db.DatabaseError, match="ply 2 holds keys that do not belong there"):
        db.verify(path, level="checksums")


def test_one_wrong_score_changes_the_digest_and_fails_negamax(path):
    sound_digest = db.verify(path).digest
    block = read_ply(path, 2)
    block.scores[3] += 1
    replace_ply(path, 2, block)
    assert db.verify(path, level="checksums").digest != sound_digest
    with pytest.raises(db.DatabaseError, match="negamax over its children gives"):
        db.verify(path, level="negamax")


def test_a_missing_position_fails_negamax(path):
    replace_ply(path, 4, read_ply(path, 4).part(slice(1, None)))
    with pytest.raises(db.DatabaseError, match="lacks a child"):
        db.verify(path, level="negamax")


def test_wrong_scores_that_agree_with_each_other_fail_only_the_search(path):
    for ply in range(5):
        keys, scores = read_ply(path, ply)
        replace_ply(path, ply, Block(keys, np.full_like(scores, (-1) ** ply)))
    with pytest.raises(db.DatabaseError, match="the outcomes that are recorded"):
        db.verify(path, level="negamax")
    with Table(path).editing() as edit:
        edit.manifest.outcomes = {}
    db.verify(path, level="negamax")
    with pytest.raises(db.DatabaseError, match="a fresh search gives"):
        db.verify(path)


def test_it_reports_the_checks_and_then_the_searches(path):
    reports = []
    found = db.verify(path, sample=20, progress=lambda *report: reports.append(report))
    assert reports[-3:] == [
        ("checking", found.positions, found.positions),
        ("searching", 16, 20),
        ("searching", 20, 20),
    ]


@pytest.mark.parametrize(("settings", "reason"), [({"level": "all"}, "no level 'all'"), ({"sample": -1}, "the sample")])
def test_impossible_settings_are_refused(path, settings, reason):
    with pytest.raises(InputError, match=reason):
        db.verify(path, **settings)
