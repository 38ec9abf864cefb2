"""Outputs appear whole or not at all, and have one writer at a time."""

import os
import stat
import subprocess
import sys

import pytest

from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import atomic_output, check_output, sole_writer, write_text

HOLD_THE_LOCK = """
import sys
from pathlib import Path
from c4oracle.solver.common.outputs import sole_writer

with sole_writer(Path(sys.argv[1]), "working"):
    print("locked", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_old_file_stays_until_the_block_ends(path):
    path.write_text("old")
    with atomic_output(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert names_in(path.parent) == ["out"]


def test_an_error_leaves_the_old_file_and_no_other(path):
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert names_in(path.parent) == ["out"]


def test_a_replaced_file_keeps_its_permissions(path):
    path.touch(mode=0o600)
    write_text(path, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_name_may_be_as_long_as_the_file_system_allows(tmp_path):
    path = tmp_path / ("x" * 255)
    write_text(path, "text")
    assert path.read_text() == "text"


def test_a_dash_is_stdout(capfd):
    write_text("-", "text")
    assert capfd.readouterr().out == "text"


def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(path, "text")
        assert reader.read() == b"text"
    assert path.is_fifo()


def test_a_lone_surrogate_becomes_a_question_mark(path):
    write_text(path, "a\udc80")
    assert path.read_text() == "a?"


@pytest.mark.parametrize(
    ("name", "reason"), [(".", "it is a folder"), ("absent/out", "there is no folder"), ("input", "also an input")]
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, reason):
    (tmp_path / "input").touch()
    with pytest.raises(InputError, match=reason):
        check_output(tmp_path / name, None, tmp_path / "input")


@pytest.fixture
def holder(path):
    """Another process, which is the path's sole writer."""
    command = [sys.executable, "-c", HOLD_THE_LOCK, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "locked\n"
        yield process


def try_to_write(path):
    with sole_writer(path, "working"):
        pass


def test_a_second_writer_is_refused_and_does_not_free_the_lock(path, holder):
    for _ in range(2):
        with pytest.raises(InputError, match="another process is already working"):
            try_to_write(path)


def test_a_killed_writer_frees_the_lock_and_the_next_tidies_up(path, holder):
    holder.kill()
    holder.wait()
    try_to_write(path)
    assert names_in(path.parent) == []


def test_an_error_of_the_work_passes_through_and_leaves_no_file(path):
    with pytest.raises(TimeoutError), sole_writer(path, "working"):
        raise TimeoutError
    assert names_in(path.parent) == []


def test_a_marker_that_cannot_be_made_is_explained(path):
    path.with_name(".out.building").mkdir()
    with pytest.raises(InputError, match="cannot write in"):
        try_to_write(path)
