"""A full disk, a second run or an odd environment gets one clear line, and costs no work."""

import os
import shutil
import subprocess

import pytest

from c4oracle import db
from c4oracle.db.resuming import resumable
from c4oracle.rl_eval import label_file, sample
from c4oracle.solver import InputError, Solver
from c4oracle.solver.common.progress import watching
from tests.db.support import LATE_GAME
from tests.support import BAD_INPUT, little_disk, names_in, posix_only, run_after

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _compiled_and_in_an_empty_folder(tmp_path, monkeypatch):
    Solver().score(LATE_GAME)
    monkeypatch.chdir(tmp_path)


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@posix_only
@pytest.mark.parametrize("extension", ["csv", "npz"])
def test_a_split_that_does_not_fit_leaves_the_old_one_whole(tmp_path, extension):
    sample(f"set.{extension}", 30, max_ply=10, split="1,1,1")
    before = contents_of(tmp_path)
    arguments = ["sample", "-o", f"set.{extension}", "-n", 5000, "--max-ply", 10, "--split", "1,1,50", "--seed", 1]
    failed = run_after(little_disk(40_000), *arguments)
    assert failed.returncode == 1
    assert failed.stderr.startswith("Error: cannot write " + ("set.test.csv" if extension == "csv" else "a temporary"))
    assert failed.stderr.count("\n") == 1
    assert contents_of(tmp_path) == before


@posix_only
def test_a_grades_files_appear_together_and_its_text_is_printed_anyway(tmp_path):
    arguments = ["grade", "centre", "--limit", 20, "--json", "r.json", "--save-positions", "p.jsonl"]
    assert run_after("", *arguments).returncode == 0
    before = contents_of(tmp_path)
    failed = run_after(little_disk(300_000), "grade", "random", *arguments[4:])
    assert "cannot write p.jsonl" in failed.stderr
    assert "random on standard" in failed.stdout
    assert contents_of(tmp_path) == before


@posix_only
def test_a_cache_that_cannot_grow_costs_one_warning_and_no_answer(tmp_path):
    db.Oracle(cache="cache").close()
    done = run_after(little_disk((tmp_path / "cache").stat().st_size), "analyze", LATE_GAME, "--cache", "cache")
    assert done.returncode == 0
    assert "Best: 2, 5" in done.stdout
    assert done.stderr.startswith(f"Warning: cannot write {tmp_path / 'cache'}")
    assert done.stderr.count("\n") == 1


@posix_only
def test_stdout_on_a_full_disk_is_named():
    with open("out", "w") as output:
        failed = run_after(little_disk(0), "solve", "4", capture_output=False, stdout=output, stderr=subprocess.PIPE)
    assert failed.returncode == 1
    assert failed.stderr == "Error: stdout: File too large\n"


def test_numba_turned_off_is_explained_and_look_ups_still_work():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    failed = run_after("", "solve", LATE_GAME, env=environment)
    assert failed.returncode == BAD_INPUT
    assert failed.stderr == "Error: the solver cannot run without Numba's compiler: unset NUMBA_DISABLE_JIT\n"
    assert run_after("", "solve", "4453", env=environment).stdout == "4453 -2\n"


def test_running_out_of_memory_is_no_traceback(run, monkeypatch):
    monkeypatch.setattr(db.Oracle, "stored_scores", lambda *_: bytearray(1 << 62))
    assert run("solve", "4453", status=1).stderr.startswith("Error: out of memory")


@pytest.mark.parametrize("command", [["label", "in.txt"], ["label", "in.txt", "--cache", "mine"], ["sample"]])
def test_a_second_run_on_one_output_is_refused_and_spoils_nothing(tmp_path, oracle, command):
    (tmp_path / "in.txt").write_text(LATE_GAME)
    with resumable(oracle, "out.csv") as first:
        refused = run_after("", *command, "-o", "./out.csv")
        assert first.score_states(first.states_of([LATE_GAME])).tolist() == [0]
        assert ".out.csv.7x6.resume" in names_in(tmp_path)
    assert refused.returncode == BAD_INPUT
    assert "another process is already writing" in refused.stderr


def test_a_few_hard_positions_keep_their_results_on_ctrl_c(tmp_path):
    games = ["4453", "4444", "3344", "1234", "2267", "5544", "4152", "7766"]
    (tmp_path / "in.txt").write_text("\n".join(games))

    def interrupt_once_one_is_solved(share_done):
        if share_done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watching(interrupt_once_one_is_solved):
        label_file("in.txt", "out.csv", moves=False, oracle=db.Oracle(use_db=False, threads=1))
    assert 0 < db.info(".out.csv.7x6.resume").positions < len(games)


@pytest.mark.parametrize("option", ["--db", "--cache"])
def test_an_output_cannot_replace_the_database_or_cache(run, tmp_path, db_4x4, option):
    if option == "--db":
        shutil.copy(db_4x4, "kept")
    before = contents_of(tmp_path)
    refused = run("match", "random", "random", option, "kept", "--json", "./kept", status=BAD_INPUT)
    assert "in use" in refused.stderr
    assert contents_of(tmp_path) == before


def test_an_open_cache_is_no_output_in_python():
    with db.Oracle(cache="kept") as oracle, pytest.raises(InputError, match="in use"):
        sample("kept", 5, format="csv", oracle=oracle)
