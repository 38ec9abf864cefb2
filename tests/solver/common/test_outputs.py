"""Outputs appear whole or not at all, and have one writer at a time."""

import errno
import os
import stat
import subprocess
import sys

import pytest

from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import all_or_none, atomic_output, check_output, sole_writer, write_text
from c4oracle.solver.common.scratch import Scratch
from tests.support import names_in, posix_only

HOLD_THE_LOCK = """
import sys
from pathlib import Path
from c4oracle.solver.common.outputs import sole_writer

with sole_writer(Path(sys.argv[1]), "working"):
    print("locked", flush=True)
    sys.stdin.read()
"""

WRITE_AND_WAIT = """
import sys
from c4oracle.solver.common.outputs import atomic_output

with atomic_output(sys.argv[1]) as file:
    file.write(b"theirs")
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out"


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


@posix_only
def test_a_replaced_file_keeps_its_permissions(path):
    path.touch(mode=0o600)
    write_text(path, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
@pytest.mark.parametrize("name", ["x" * 255, "\u8868" * 85], ids=["ascii", "wide"])
def test_a_name_may_be_as_long_as_the_file_system_allows(tmp_path, name):
    path = tmp_path / name
    write_text(path, "text")
    assert path.read_text() == "text"


def test_a_dash_is_stdout(capfd):
    write_text("-", "text")
    assert capfd.readouterr().out == "text"


@posix_only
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


@posix_only
def test_a_marker_that_cannot_be_made_is_explained(path):
    path.with_name(".out.building").mkdir()
    with pytest.raises(InputError, match="cannot write in"):
        try_to_write(path)


@pytest.fixture
def other_writer(path):
    command = [sys.executable, "-c", WRITE_AND_WAIT, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        yield process


def test_the_next_writer_removes_what_a_killed_one_left_and_nothing_else(path, other_writer):
    other_writer.kill()
    other_writer.wait()
    path.with_name(".out.notes.tmp").touch()
    assert len(names_in(path.parent)) == 2
    write_text(path, "ours")
    assert names_in(path.parent) == [".out.notes.tmp", "out"]


def test_a_living_writers_file_is_left_alone(path, other_writer):
    write_text(path, "ours")
    other_writer.communicate()
    assert other_writer.returncode == 0
    assert path.read_text() == "theirs"


def test_a_full_disk_is_named_and_is_still_an_os_error(path):
    with pytest.raises(OSError, match=r"cannot write .*out: No space") as caught, atomic_output(path):
        raise OSError(errno.ENOSPC, "anything")
    assert caught.value.errno == errno.ENOSPC


@pytest.fixture
def old_set(tmp_path):
    """Three paths, of which the first and the last have old files."""
    paths = [tmp_path / name for name in "abc"]
    for path in paths[::2]:
        path.write_text("old")
    return paths


def visible_files(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def write_set(paths):
    with all_or_none():
        for path in paths:
            write_text(path, "new")


def test_a_set_appears_at_the_end_of_its_outermost_block(old_set, tmp_path):
    with all_or_none():
        write_set(old_set)
        assert visible_files(tmp_path) == {"a": "old", "c": "old"}
    assert visible_files(tmp_path) == dict.fromkeys("abc", "new")
    assert names_in(tmp_path) == ["a", "b", "c"]


@pytest.mark.parametrize("step", ["finish", "install"])
@pytest.mark.parametrize("failing", "abc")
def test_a_set_that_fails_at_any_step_leaves_the_old_one(old_set, tmp_path, monkeypatch, step, failing):
    take_step = getattr(Scratch, step)

    def fail_once_reached(scratch):
        if scratch.target.name == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        take_step(scratch)

    monkeypatch.setattr(Scratch, step, fail_once_reached)
    with pytest.raises(OSError, match="cannot write"):
        write_set(old_set)
    assert visible_files(tmp_path) == {"a": "old", "c": "old"}
    assert names_in(tmp_path) == ["a", "c"]


def test_at_no_moment_is_an_old_file_beside_a_new_one(old_set, tmp_path, monkeypatch):
    install = Scratch.install
    seen = set()

    def install_and_look(scratch):
        install(scratch)
        seen.update(visible_files(tmp_path).values())

    monkeypatch.setattr(Scratch, "install", install_and_look)
    write_set(old_set)
    assert seen == {"new"}
