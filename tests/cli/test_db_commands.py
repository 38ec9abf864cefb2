"""`db build`, `info`, `verify` and `export`."""

import json

import pytest


@pytest.fixture
def path(run, tmp_path):
    """A database of 4x4 to ply 6, from the command."""
    path = tmp_path / "db"
    built = run("db", "build", path, "--depth", 6, "--board", "4x4", "--time-limit", "5m")
    assert "complete" in built.stdout
    return path


def info_of(run, path):
    return json.loads(run("db", "info", path, "--json").stdout)


def test_info_describes_what_was_built(run, path):
    info = info_of(run, path)
    assert info["board"] == "4x4"
    assert info["depth"] == 6
    assert info["complete"] is True
    assert info["format"] == 2
    assert info["path"] == str(path)
    assert info["bytes"] == path.stat().st_size


def test_info_has_a_table_of_results(run, path):
    rows = [line.split() for line in run("db", "info", path).stdout.splitlines()]
    assert ["ply", "won", "drawn", "lost", "finished"] in rows
    assert ["6", "136", "842", "150", "0"] in rows


def test_export_writes_a_header_and_every_position(run, path):
    lines = run("db", "export", path, "--format", "csv").stdout.splitlines()
    assert len(lines) == 1 + info_of(run, path)["positions"]


@pytest.mark.parametrize(
    ("options", "headings"),
    [([], ["checksums", "negamax", "search", "digest"]), (["--level", "checksums"], ["checksums", "digest"])],
)
def test_verify_lists_its_checks_and_the_digest(run, path, options, headings):
    lines = run("db", "verify", path, *options).stdout.splitlines()
    assert [line.split()[0] for line in lines] == headings


def test_a_database_sets_the_board(run, path):
    assert run("solve", "--db", path, "").stdout == " 0\n"


def test_verify_exits_with_1_for_a_truncated_file(run, path):
    path.write_bytes(path.read_bytes()[:-100])
    assert "damaged" in run("db", "verify", path, status=1).stderr
