"""A damaged, foreign or newer file gives a clear error or the right answer, and never a crash."""

import os
import shutil
import sys
from collections import Counter

import lmdb
import numpy as np
import pytest
import zstandard

from c4oracle import db
from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks, manifest, storage
from c4oracle.db.format.table import Table
from c4oracle.solver import C4OracleError, InputError
from tests.support import run_python


def damaged_copies(data, count, rng):
    """Half the flips go where LMDB keeps its structure: the start and the end of a page."""
    for _ in range(count):
        copy, page = bytearray(data), 4096 * int(rng.integers(len(data) // 4096))
        kind = rng.integers(10)
        if kind == 0:
            del copy[rng.choice([page, rng.integers(len(data))]) :]
        elif kind == 1:
            copy[page : page + 4096] = rng.choice([bytes(4096), rng.bytes(4096)], axis=0).ljust(4096, b"\0")
        else:
            offset = [rng.integers(160), rng.integers(24), 4095 - rng.integers(600), rng.integers(4096)][kind % 4]
            copy[page + offset] ^= 1 << int(rng.integers(8))
        yield copy


def fuzz(source, target, count, write):
    table = Table(source)
    keys, scores = (
        np.concatenate(c) for c in zip(*(b for p in table.manifest.layers for b in table.scan(p)), strict=True)
    )
    keys, scores, outcomes = keys[::37], scores[::37], Counter()
    with open(source, "rb") as file:
        data = file.read()
    for copy in damaged_copies(data, count, np.random.default_rng(count)):
        with open(target, "wb") as file:
            file.write(copy)
        try:
            opened = Table(target)
            if write:
                with opened.editing() as edit:
                    edit.merge(3, keys[:1] + 1, scores[:1])
            found = opened.lookup(keys)
            assert ((found == scores) | (found == -128) & write).all()
            outcomes["right"] += 1
        except C4OracleError as error:
            assert str(target) in str(error)
            outcomes["refused"] += 1
    assert outcomes["right"] > 0 and outcomes["refused"] > count / 10, outcomes


@pytest.mark.parametrize("write", [False, True])
def test_seeded_damage(tmp_path, db_4x4, write):
    source = shutil.copy(db_4x4, tmp_path / "source")
    for ply in range(5, 12) if write else ():  # leave a free list, as a build in progress has
        with Table(source).editing() as edit:
            edit.manifest.cpu_seconds += ply
    arguments = str(source), str(tmp_path / "target"), 500, write
    run_python(f"import sys; sys.path = {sys.path!r}; from tests.db.test_damage import fuzz; fuzz{arguments!r}")


def test_foreign_files(tmp_path):
    (tmp_path / "text").write_text("4453\n" * 5000)
    with (
        lmdb.open(str(tmp_path / "other"), subdir=False, lock=False, lib_version=0) as other,
        other.begin(write=True) as t,
    ):
        t.put(b"key", b"value")
    for name in ("text", "other", "."):
        with pytest.raises(InputError, match=r"not a (c4oracle )?database"):
            db.Oracle(tmp_path / name)


def test_a_newer_format(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "FORMAT", 2)
        db.build(tmp_path / "db", 16, root="123412341", board="4x4")
    with pytest.raises(InputError, match=r"has format 2.*upgrade"):
        db.Oracle(tmp_path / "db")


def test_a_frame_that_claims_too_much_is_not_unpacked():
    with pytest.raises(DamageError):
        blocks.decompress(zstandard.compress(bytes(10**6)), 1000)


def rewrite(path, ply, change):
    """Alter a ply's only block, and give it a good checksum."""
    table = Table(path)
    keys, scores = next(table.scan(ply))
    with table.editing() as edit:
        edit.manifest.layers[ply] = edit.store(*change(keys, scores.copy()))


def test_each_level_of_verify_catches_what_the_one_before_cannot(tmp_path):
    def fresh(name, depth):
        db.build(tmp_path / name, depth, board="4x4")
        return tmp_path / name

    wrong = fresh("wrong", 4)
    good = db.verify(wrong).digest
    rewrite(wrong, 2, lambda keys, scores: (keys, scores + (np.arange(len(keys)) == 3).astype(np.int8)))
    assert db.verify(wrong, level="checksums").digest != good
    with pytest.raises(db.DatabaseError, match="negamax over its children gives"):
        db.verify(wrong, level="negamax")

    missing = fresh("missing", 4)
    rewrite(missing, 4, lambda keys, scores: (keys[1:], scores[1:]))
    with pytest.raises(db.DatabaseError, match="lacks a child"):
        db.verify(missing, level="negamax")

    consistent = fresh("consistent", 2)
    for ply in range(3):
        rewrite(consistent, ply, lambda keys, scores, ply=ply: (keys, np.full_like(scores, (-1) ** ply)))
    db.verify(consistent, level="negamax")
    with pytest.raises(db.DatabaseError, match="a fresh search gives"):
        db.verify(consistent)


def test_a_file_that_passed_is_checked_again_once_it_changes(db_4x4, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_SETTLING_SECONDS", -1)
    path = tmp_path / "db"
    path.write_bytes(db_4x4.read_bytes())
    assert db.Oracle(path).score("") == 0 and path in storage._passed
    os.truncate(path, 9000)
    with pytest.raises(db.DatabaseError, match="cut short"):
        db.Oracle(path)
