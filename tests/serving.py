"""The fixture `serve`, and the agents that its servers can load from `mine.py`."""

import re
import signal
import subprocess

import pytest

from tests.support import COMMAND

AGENTS = """
import time
import numpy as np

def centre(boards):
    return {"policy": np.tile([0, 0, 0.25, 0.5, 0.25, 0, 0], (len(boards), 1)), "value": np.full(len(boards), 0.42)}

def moody(boards):
    stones = np.count_nonzero(boards)
    time.sleep({1: 1.5, 3: 3600}.get(stones, 0))
    if stones == 5:
        raise ValueError("<b>five</b>")
    return {"action": [6]}
"""


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts `c4oracle serve` on a free port and returns its URL. Ctrl-C must end each server cleanly."""
    folder, processes = tmp_path_factory.mktemp("agents"), []
    (folder / "mine.py").write_text(AGENTS)

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([*COMMAND, "serve", "--port", "0", *arguments], cwd=folder, **pipes))
        found = re.search(r"http://127\.0\.0\.1:\d+/", processes[-1].stdout.readline())
        assert found, processes[-1].communicate()[1]
        return found[0]

    yield start
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        try:
            assert "Traceback" not in process.communicate(timeout=30)[1] and process.returncode == 130
        finally:
            process.kill()
