"""`tools/build_progress.py` carries a build's searched scores to a new file."""

import runpy
from contextlib import suppress

from click.testing import CliRunner

from c4oracle import db
from c4oracle.db.format.layers import count_solved
from c4oracle.db.format.table import Table
from tests.db.support import digest
from tests.support import ROOT

DEPTH = 8


def run_tool(*arguments):
    tool = runpy.run_path(ROOT / "tools" / "build_progress.py")["main"]
    result = CliRunner().invoke(tool, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0


def stop_once_solving_is_under_way(stage, done, total):
    if stage.startswith("solving") and done:
        raise KeyboardInterrupt


def solved_at_depth(path):
    return count_solved(Table(path).manifest.layers[DEPTH])


def test_a_restored_build_keeps_its_scores_and_finishes_the_same(tmp_path):
    stopped = tmp_path / "stopped.c4db"
    restored = tmp_path / "restored.c4db"
    with suppress(KeyboardInterrupt):
        db.build(stopped, DEPTH, board="4x4", progress=stop_once_solving_is_under_way)
    run_tool("save", stopped, tmp_path / "progress.xz")
    run_tool("restore", tmp_path / "progress.xz", restored)
    assert solved_at_depth(restored) == solved_at_depth(stopped)

    db.build(restored, DEPTH)
    db.build(tmp_path / "whole.c4db", DEPTH, board="4x4")
    assert digest(restored) == digest(tmp_path / "whole.c4db")
