"""A damaged, foreign or newer file gives a clear error or the right answer, and never a crash."""

import os
import shutil
from collections import Counter
from pathlib import Path

import lmdb
import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.format import manifest, storage
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.table import Table
from c4oracle.solver import C4OracleError, InputError
from c4oracle.solver.scores import NO_SCORE
from tests.db.support import stored
from tests.support import FIXTURES, ROOT, run_python

PAGE = 4096
COPIES = 500


def damaged_copy(data, rng):
    """Cut short, with a page overwritten, or with a bit flipped."""
    copy = bytearray(data)
    page_start = PAGE * int(rng.integers(len(data) // PAGE))
    kind = rng.integers(10)
    if kind == 0:
        length = rng.choice([page_start, rng.integers(len(data))])
        del copy[length:]
    elif kind == 1:
        filling = rng.choice([bytes(PAGE), rng.bytes(PAGE)], axis=0)
        copy[page_start : page_start + PAGE] = filling.ljust(PAGE, b"\0")  # NumPy drops the zeros at the end
    else:
        # Most flips go where LMDB keeps its structure: the start and the end of a page.
        near_the_start = rng.integers(160)
        in_the_header = rng.integers(24)
        near_the_end = PAGE - 1 - rng.integers(600)
        anywhere = rng.integers(PAGE)
        offset = [near_the_start, in_the_header, near_the_end, anywhere][kind % 4]
        copy[page_start + offset] ^= 1 << int(rng.integers(8))
    return copy


def check_scores(path, expected, write, weak):
    table = Table(path, weak=weak)
    if write:
        with table.editing() as edit:
            edit.merge(3, Block(expected.keys[:1] + 1, expected.scores[:1]))
    found = table.lookup(expected.keys)
    is_right = found == expected.scores
    if write:
        is_right |= found == NO_SCORE
    assert is_right.all()


def try_damaged_copies(source, target, write):
    """Run in a process of its own, so that a crash fails one test."""
    weak = Table(source).manifest.weak is not None
    expected = stored(source, weak).part(slice(None, None, 37))
    data = Path(source).read_bytes()
    rng = np.random.default_rng(COPIES)
    outcomes = Counter()
    for _ in range(COPIES):
        Path(target).write_bytes(damaged_copy(data, rng))
        try:
            check_scores(target, expected, write, weak)
            outcomes["right"] += 1
        except C4OracleError as error:
            assert target in str(error)
            outcomes["refused"] += 1
    assert outcomes["right"] > 0, outcomes
    assert outcomes["refused"] > COPIES / 10, outcomes


def leave_free_pages(path):
    """As a build in progress does."""
    for seconds in range(5, 12):
        with Table(path).editing() as edit:
            edit.manifest.cpu_seconds += seconds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("database-format-2.c4db", False),
        ("database-format-3.c4db", False),
        ("database-format-3.c4db", True),
        (None, False),
        (None, True),
    ],
)
def test_seeded_damage_is_refused_or_harmless(tmp_path, db_4x4, name, write):
    """All have plies with keys and dense ones. The fixtures have derived ones, and that of format 3 a weak table."""
    source = shutil.copy(FIXTURES / name if name else db_4x4, tmp_path / "source")
    if write:
        leave_free_pages(source)
    call = f"try_damaged_copies({str(source)!r}, {str(tmp_path / 'target')!r}, {write})"
    run_python(f"from tests.db.test_damage import try_damaged_copies; {call}", cwd=ROOT)


def make_text(path):
    path.write_text("4453\n" * 5000)


def make_other_lmdb(path):
    with lmdb.open(str(path), subdir=False, lock=False, lib_version=0) as other, other.begin(write=True) as transaction:
        transaction.put(b"key", b"value")


@pytest.mark.parametrize("make", [make_text, make_other_lmdb, Path.mkdir])
def test_a_foreign_file_is_no_database(tmp_path, make):
    make(tmp_path / "foreign")
    with pytest.raises(InputError, match=r"not a (c4oracle )?database"):
        db.Oracle(tmp_path / "foreign")


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "FORMAT", 4)
        patch.setattr(manifest, "FORMAT_WITHOUT_WEAK", 4)
        db.build(tmp_path / "db", 16, root="123412341", board="4x4")
    with pytest.raises(InputError, match=r"has format 4.*upgrade"):
        db.Oracle(tmp_path / "db")


def test_a_file_that_passed_is_checked_again_once_it_changes(db_4x4, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_SETTLING_SECONDS", -1)
    path = shutil.copy(db_4x4, tmp_path / "db")
    assert db.Oracle(path).score("") == 0
    assert path in storage._passed
    os.truncate(path, 9000)
    with pytest.raises(db.DatabaseError, match="cut short"):
        db.Oracle(path)
