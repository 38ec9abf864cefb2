"""Agents that are named by text, and so run in processes of their own."""

import copy
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, load_agent
from c4oracle.rl_eval.agents import load
from c4oracle.rl_eval.agents.external import python
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Solver, game_for
from c4oracle.solver.common.progress import watching
from tests.support import BAD_INPUT, COMMAND, INTERRUPTED, wait_for

pytestmark = pytest.mark.slow

AGENTS = """
import collections, os, sys, time
from pathlib import Path

import numpy as np

from c4oracle.rl_eval import Agent, load_agent
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.solver.board import STANDARD

Path(f"{os.getpid()}.pid").touch()

def moody(boards):
    stones = np.count_nonzero(boards, axis=(1, 2))
    if 1 in stones:
        raise ValueError("one")
    if 2 in stones:
        sys.exit(0)
    if 3 in stones:
        os._exit(7)
    if 4 in stones:
        Path("stuck").touch()
        sum(range(10**15))  # holds the interpreter's lock
    if 5 in stones:
        return Quitter
    Outputs = collections.namedtuple("Outputs", "value action")
    return Outputs(np.zeros(len(boards)), [3] * len(boards))

def stuck(boards):
    Path("stuck").touch()
    sum(range(10**15))

def slow(board):
    time.sleep(0.02)
    Path(f"{os.getpid()}.worked").touch()
    return np.count_nonzero(board)

def noisy(boards):
    print("printed")
    os.write(1, b"written")
    assert sys.stdin.read() == ""
    return np.zeros(len(boards))

class Quitter:
    def __init__(self):
        sys.exit(0)

class Dice(Agent):
    name = "dice"
    board = STANDARD

    def reply(self, games, rng):
        return Reply(action=rng.integers(7, size=len(games)))

dice = Dice()
wired = load_agent(lambda planes: [planes.shape[1]] * len(planes), encoding="planes")
"""


class CancelledError(Exception):
    pass


@pytest.fixture(autouse=True)
def _in_a_folder_with_agents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(AGENTS)


def actions(agent, *positions, rng=None):
    return agent.act(Games.of(game_for("7x6"), positions), rng or np.random.default_rng(0)).tolist()


def living_workers():
    pids = [path.stem for path in Path().glob("*.pid")]
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True).stdout
    return sum(not state.startswith("Z") for state in states.split())


def test_two_agents_each_import_their_own_module(monkeypatch):
    for column in (1, 2):
        folder = Path(f"v{column}").resolve()
        folder.mkdir()
        (folder / "model.py").write_text(f"W = {column}")
        (folder / "agent.py").write_text("from model import W\ndef act(boards): return [W] * len(boards)")
        monkeypatch.syspath_prepend(folder)
    agents = [load_agent("v1/agent.py:act"), load_agent("v2/agent.py:act")]
    assert [agent.move("") for agent in agents] == [1, 2]


def test_a_module_is_found_on_the_parents_path(monkeypatch):
    Path("library").mkdir()
    Path("library/far_away.py").write_text("def act(boards): return [5] * len(boards)")
    monkeypatch.syspath_prepend("library")
    assert load_agent("far_away:act").move("") == 5


def test_a_module_that_is_imported_already_is_used_as_it_stands(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "act", lambda boards: [6] * len(boards), raising=False)
    assert load_agent("__main__:act").move("") == 6


def test_failures_name_the_position_and_leave_the_agent_usable():
    agent = load_agent("mine.py:moody", encoding="canonical")
    faults = {
        "1": r"at position 1: it raised ValueError: one \(.*mine.py, line 16\)",
        "12": "at position 12: it raised SystemExit",
        "123": "at position 123: its process exited with status 7",
        "12345": "it returned .*Quitter.* where an array of numbers was expected",
    }
    for moves, fault in faults.items():
        with pytest.raises(AgentError, match=fault):
            actions(agent, "", moves) if len(moves) < 5 else agent.move(moves)
    assert agent.move("") == 3


def test_an_agent_that_keeps_crashing_is_not_started_for_every_call(monkeypatch):
    monkeypatch.setattr(python, "_DEATHS_IN_A_ROW", 2)
    agent = load_agent("mine.py:moody", encoding="canonical")
    for _ in range(5):
        with pytest.raises(AgentError, match="exited with status 7"):
            agent.move("123")
    assert len(list(Path().glob("*.pid"))) == 2


def test_on_windows_a_file_runs_in_the_callers_process(monkeypatch):
    monkeypatch.setattr(load, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert load_agent("mine.py:moody").move("") == 3
    assert Path(f"{os.getpid()}.pid").exists()


def test_a_crash_in_loading_is_an_agent_error():
    Path("crash.py").write_text("import os; os.kill(os.getpid(), 9)")
    with pytest.raises(AgentError, match="was loading, its process was killed by signal 9"):
        load_agent("crash.py:act")


def test_an_exit_in_a_constructor_fails_the_command(run):
    assert "SystemExit" in run("grade", "mine.py:Quitter", "--suite", "tactics", status=BAD_INPUT).stderr


def test_what_an_agent_writes_goes_to_stderr():
    Path("mine.py").write_text(AGENTS + "os.write(1, b'loading')")
    command = [*COMMAND, "grade", "mine.py:noisy", "--suite", "tactics", "--json", "-"]
    finished = subprocess.run(command, input="for the parent", capture_output=True, text=True, check=True)
    assert json.loads(finished.stdout)
    assert "loadingprinted\nwritten" in finished.stderr


def test_a_cancelled_call_kills_its_worker_and_the_next_starts_another():
    def cancel_once_stuck(_):
        if Path("stuck").exists():
            raise CancelledError

    agent = load_agent("mine.py:moody")
    with pytest.raises(CancelledError), watching(cancel_once_stuck):
        agent.move("1234")
    assert living_workers() == 0
    assert agent.move("") == 3


def test_a_worker_stops_on_close_and_when_its_agent_is_collected():
    agent = load_agent("mine.py:moody+guard=1")
    agent.close()
    assert living_workers() == 0
    agent.move("")
    assert living_workers() == 1
    del agent
    gc.collect()
    assert living_workers() == 0


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, INTERRUPTED)])
def test_a_stuck_worker_dies_quietly_with_its_parent(stop, status, tmp_path):
    command = [*COMMAND, "match", "mine.py:stuck", "random"]
    variables = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0, env=variables) as parent:
        wait_for(Path("stuck").exists)
        os.killpg(parent.pid, stop)
        assert "Traceback" not in parent.communicate()[1]
    assert parent.returncode == status
    wait_for(lambda: living_workers() == 0)


def test_a_file_that_has_changed_is_not_taken_for_the_one_that_was_loaded():
    agent = load_agent("mine.py:moody", encoding="canonical")
    agent.close()
    Path("mine.py").write_text("def moody(boards): return [0] * len(boards)")
    with pytest.raises(AgentError, match="has changed on disk"):
        agent.move("")
    assert living_workers() == 0


def test_a_pickled_copy_plays_from_another_folder(monkeypatch, tmp_path):
    twin = copy.deepcopy(pickle.loads(pickle.dumps(load_agent("mine.py:moody"))))
    monkeypatch.chdir(tmp_path.parent)
    assert twin.move("") == 3


def test_a_fork_leaves_its_parents_worker_alone():
    script = """
import os
from c4oracle.rl_eval import load_agent
agent = load_agent("mine.py:moody")
if os.fork():
    assert os.wait()[1] == 0
assert agent.move("") == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(list(Path().glob("*.pid"))) == 2


def test_a_script_that_names_itself_is_stopped():
    Path("again.py").write_text("from c4oracle.rl_eval import load_agent\nload_agent('again.py:act')")
    with pytest.raises(AgentError, match="names its own file"):
        load_agent("again.py:act")


def test_an_agent_object_draws_from_the_callers_generator():
    agent = load_agent("mine.py:dice")
    rng = np.random.default_rng(1)
    twin = np.random.default_rng(1)
    for _ in range(2):
        assert actions(agent, "", "1", "2", rng=rng) == twin.integers(7, size=3).tolist()


def test_an_agent_object_keeps_its_wiring():
    assert load_agent("mine.py:wired").move("") == 2


def test_a_slow_agent_gets_more_workers_and_answers_in_order():
    agent = load_agent("mine.py:slow", Solver(threads=2), single=True)
    positions = ["123456"[:length] for length in range(7)] * 3
    assert actions(agent, "") == [0]
    assert living_workers() == 1

    def has_used_two_workers():
        assert actions(agent, *positions) == [len(moves) for moves in positions]
        return len(list(Path().glob("*.worked"))) == 2

    wait_for(has_used_two_workers)
