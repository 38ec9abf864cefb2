"""`exec:COMMAND`."""

import gc
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, grade, load_agent, load_suite
from c4oracle.rl_eval.agents.external import engine as engine_processes
from c4oracle.rl_eval.agents.external import process
from c4oracle.rl_eval.agents.external.engine import EnginePool, request_lines
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import game_for
from c4oracle.solver.common.progress import watching
from tests.support import COMMAND, ROOT, run_python, wait_for

PROGRAM = """
import json, os, subprocess, sys, time
for line in sys.stdin:
    width, height, player, cells, legal, history = line.split()
    {}
"""
SAYS_ITS_ID = "open('id', 'w').write(str(os.getpid())); print(3)"


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """The AGENT argument of an engine that runs this statement for each request."""
    monkeypatch.chdir(tmp_path)

    def write(statement):
        (tmp_path / "an engine.py").write_text(PROGRAM.format(statement))
        return "exec:" + shlex.join([sys.executable, "-uS", "an engine.py"])

    return write


def is_running(id_file):
    psutil = pytest.importorskip("psutil")
    try:
        return psutil.Process(int(id_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_request_is_the_one_in_the_manual():
    (request,) = request_lines(Games.of(game_for("7x6"), ["4453"]))
    assert f"\n{request}\n" in (ROOT / "docs" / "agents.md").read_text()


def test_requests_on_another_board():
    requests = request_lines(Games.of(game_for("5x4"), ["", "11112"]))
    assert requests == ["5 4 1 00000000000000000000 01234 -", "5 4 2 20000100002000011000 1234 00001"]


def test_an_engine_gets_the_grade_of_the_same_function(engine, oracle):
    def function(boards):
        return {"action": (boards[:, 0] == 0).argmax(axis=1), "value": np.full(len(boards), 0.25)}

    command = engine("print(json.dumps({'action': int(legal[0]), 'value': 0.25}))")
    reports = [grade(agent, "quick", limit=100, oracle=oracle) for agent in (command, function)]
    assert reports[0].metrics == reports[1].metrics


def test_null_stands_for_a_full_column(engine):
    assert load_agent(engine("print(json.dumps({'q': [None, 0, 1, 0, 0, 0, 0]}))")).move("111111") == 2


def test_it_is_asked_about_nothing_but_the_suite(engine, oracle, tmp_path):
    grade(engine("open('asked', 'a').write(line); print(legal[0])"), "quick", limit=50, oracle=oracle)
    assert len((tmp_path / "asked").read_text().splitlines()) == 2 * 50


def test_columns_that_count_from_1_are_diagnosed(engine, oracle, tmp_path):
    suite = load_suite("quick")[:300]
    best_columns = suite.labels.move_scores.argmax(axis=1) + 1
    for request, column in zip(request_lines(suite.games), best_columns, strict=True):
        (tmp_path / request.split()[3]).write_text(str(column))
    report = grade(engine("print(open(cells).read())"), suite, mirror_pass=False, oracle=oracle)
    assert "numbered from 1" in report.wiring_warnings[0].message


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("sys.exit('out of ideas')", "exited with status 1 before it replied. Its stderr ends:\n  out of ideas"),
        ("sys.exit(0)", "exited with status 0"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("os.close(1); time.sleep(60)", "closed its stdout"),
        ("print('why', file=sys.stderr); print('best 3')", "replied 'best 3', not a column from 0 to 6(.|\n)*why"),
        ("print('true')", "replied 'true'"),
        ("print('[' * 5000)", "not a column"),
        ("os.write(1, b'\\xff\\n')", "not a column"),
        ("print(json.dumps({'mood': 3}))", "has the keys"),
        ("print(json.dumps({'logits': [1, 2]}))", "shape"),
        ("print(json.dumps({'value': 'high'}))", "array of numbers"),
        ("os.write(1, b'3\\n4\\n')", "more than one line"),
        ("print('3' * 10**6)", "longer than 65,536 bytes"),
        ("sys.stderr.write('.' * 10**6); sys.exit('the end')", "the end$"),
    ],
)
def test_a_fault_is_named_with_its_position(engine, statement, message):
    with pytest.raises(AgentError, match=f"at position 44: .*(.|\n)*{message}"):
        load_agent(engine(statement)).move("44")


def test_one_that_hangs_is_stopped(engine, monkeypatch):
    monkeypatch.setattr(engine_processes, "START_SECONDS", 0)
    with pytest.raises(AgentError, match=r"no reply in 0\.01 s"):
        load_agent(engine("time.sleep(600)"), move_time=0.01).move("")


def test_the_first_move_has_time_to_start(engine):
    assert load_agent(engine("time.sleep(0.05); print(3)"), move_time=0.001).move("") == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [("", "takes a command"), ("no-such-engine", "no program"), ("a 'b", "no closing quotation")],
)
def test_a_bad_command_is_refused_at_loading(command, message):
    with pytest.raises(AgentError, match=message):
        load_agent(f"exec:{command}")


def test_no_shell_reads_the_command(engine, tmp_path):
    load_agent(engine("print(3)") + " > file").move("")
    assert not (tmp_path / "file").exists()


def test_a_cancelled_request_is_not_answered_in_place_of_the_next(engine, tmp_path):
    agent = load_agent(engine("open('asked', 'w'); time.sleep(600 * (history == '0')); print(history)"))

    def cancel_once_asked(share):
        if (tmp_path / "asked").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watching(cancel_once_asked):
        agent.move("1")
    assert agent.move("6") == 5


def test_closing_stops_what_the_engine_started(engine, tmp_path):
    agent = load_agent(engine("open('id', 'w').write(str(subprocess.Popen(['sleep', '600']).pid)); print(3)"))
    agent.move("")
    agent.close()
    wait_for(lambda: not is_running(tmp_path / "id"))


def test_an_agent_that_is_collected_leaves_no_process(engine, tmp_path):
    load_agent(engine(SAYS_ITS_ID + "; time.sleep(600)")).move("")
    gc.collect()
    assert not is_running(tmp_path / "id")


@pytest.mark.slow
def test_exit_leaves_no_process(engine, tmp_path):
    command = engine(SAYS_ITS_ID + "; time.sleep(600)")
    run_python(f"from c4oracle.rl_eval import load_agent; agent = load_agent({command!r}); agent.move('')")
    assert not is_running(tmp_path / "id")


def test_a_slow_engine_runs_in_copies_that_keep_their_rows(monkeypatch):
    monkeypatch.setattr(process, "_LEAST_START_SECONDS", 0.001)
    program = "import os, sys, time\nfor line in sys.stdin: time.sleep(0.005); print(line.strip(), os.getpid())"
    pool = EnginePool([sys.executable, "-uSc", program], move_time=60, most=3)
    replies = {answer.row: answer.line.split() for answer in pool.answers([str(row) for row in range(12)])}
    pool.close()
    assert {row: int(echo) for row, (echo, _) in replies.items()} == {row: row for row in range(12)}
    assert len({process for _, process in replies.values()}) == 3


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP])
def test_an_engine_in_mid_move_ends_with_the_command(engine, tmp_path, ending):
    agent = engine("open('id', 'w').write(str(os.getpid())); time.sleep(600)")
    with subprocess.Popen([*COMMAND, "grade", agent, "--move-time", "600"], stderr=subprocess.DEVNULL) as command:
        wait_for(lambda: (tmp_path / "id").exists() and (tmp_path / "id").read_text())
        assert is_running(tmp_path / "id")
        command.send_signal(ending)
    wait_for(lambda: not is_running(tmp_path / "id"), seconds=30)
