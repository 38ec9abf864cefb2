"""The fixture `serve`, and the agents that its servers can load from `mine.py`."""

import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import COMMAND, INTERRUPTED

AGENTS = """
import time
from pathlib import Path

import numpy as np

def centre(boards):
    policy = np.tile([0, 0, 0.25, 0.5, 0.25, 0, 0], (len(boards), 1))
    return {"policy": policy, "value": np.full(len(boards), 0.42)}

def moody(boards):
    stones = np.count_nonzero(boards)
    if stones == 1:
        time.sleep(1.5)
    if stones == 3:
        Path("stuck").touch()
        time.sleep(3600)
    if stones == 5:
        raise ValueError("<b>five</b>")
    return {"action": [6]}

def leftish(boards):
    return {"logits": np.tile(np.arange(7.0, 0, -1), (len(boards), 1)), "value": np.full(len(boards), -0.5)}
"""


class Server(NamedTuple):
    url: str
    process: subprocess.Popen


def start_server(folder: Path, *arguments):
    """Run `c4oracle serve` in a folder, on a free port."""
    (folder / "mine.py").write_text(AGENTS)
    command = [*COMMAND, "serve", "--port", "0", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())
    assert url, process.communicate()[1]
    return Server(url[0], process)


def interrupt(server: Server):
    """Ctrl-C must end a server cleanly."""
    try:
        server.process.send_signal(signal.SIGINT)
        _, errors = server.process.communicate(timeout=30)
    finally:
        server.process.kill()
    assert "Traceback" not in errors
    assert server.process.returncode == INTERRUPTED


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts a server with some arguments, and returns its URL. It is interrupted after the module's tests."""
    with ExitStack() as cleanup:

        def start(*arguments):
            server = start_server(tmp_path_factory.mktemp("agents"), *arguments)
            cleanup.callback(interrupt, server)
            return server.url

        yield start
