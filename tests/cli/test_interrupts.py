"""A signal ends a command with 130, whatever code it lands in."""

import signal
import subprocess

import pytest

from tests.support import COMMAND, INTERRUPTED, names_in, posix_only, run_after

pytestmark = [pytest.mark.slow, posix_only]

ENDLESS_SEARCH = ["analyze", "--board", "8x6", ""]

SIGNAL_AT_AN_IMPORT = """
import contextlib, signal, sys

def plainly():
    signal.raise_signal(signal.{name})

def in_a_bare_except():
    with contextlib.suppress(BaseException):
        plainly()

class in_a_destructor:
    def __del__(self):
        plainly()

sys.addaudithook(lambda event, details: event == "import" and details[0] == "numpy" and once and once.pop()())
once = [{how}]
signal.signal(signal.{name}, signal.{inherited})
"""


def signalled_while_starting(arguments, how, name, inherited="SIG_DFL"):
    return run_after(SIGNAL_AT_AN_IMPORT.format(how=how, name=name, inherited=inherited), *arguments, timeout=120)


def test_ctrl_c_exits_with_130():
    quick_first_batch = ["44553"] * 8
    endless = ""
    command = [*COMMAND, "solve", "--board", "8x6", "--threads", "1", *quick_first_batch, endless]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert "Traceback" not in errors
    assert process.returncode == INTERRUPTED


@pytest.mark.parametrize(
    ("arguments", "how", "name"),
    [
        (ENDLESS_SEARCH, "plainly", "SIGINT"),
        (ENDLESS_SEARCH, "in_a_bare_except", "SIGINT"),
        (ENDLESS_SEARCH, "in_a_destructor", "SIGTERM"),
        (["sample", "-o", "-", "--min-ply", "2", "--max-ply", "4", "-n", "10"], "in_a_bare_except", "SIGHUP"),
        (["serve", "--port", "0"], "in_a_bare_except", "SIGTERM"),
    ],
)
def test_a_signal_ends_the_command_even_if_a_library_drops_it(arguments, how, name):
    done = signalled_while_starting(arguments, how, name)
    assert done.returncode == INTERRUPTED
    assert done.stderr.endswith("Interrupted.\n")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_signal_that_the_shell_ignores_stays_ignored(name):
    done = signalled_while_starting(["solve", "4453"], "plainly", name, inherited="SIG_IGN")
    assert (done.returncode, done.stdout) == (0, "4453 -2\n")


SIGNALS_WHILE_SAVING = """
import signal
from c4oracle.rl_eval import Report

def save_html(report, path, save=Report.save_html):
    for _ in range({count}):
        signal.raise_signal(signal.SIGINT)
    save(report, path)

Report.save_html = save_html
"""


@pytest.mark.parametrize(("count", "saved"), [(1, ["r.html", "r.json"]), (2, [])])
def test_only_a_second_ctrl_c_stops_a_report_being_saved(tmp_path, count, saved):
    arguments = ["grade", "centre", "--suite", "quick", "--json", "r.json", "--html", "r.html"]
    done = run_after(SIGNALS_WHILE_SAVING.format(count=count), *arguments, cwd=tmp_path)
    assert done.returncode == INTERRUPTED
    assert names_in(tmp_path) == saved
