"""What several test files need."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "c4oracle.cli"]
BAD_INPUT = 2
INTERRUPTED = 130

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs forks, signals, modes or limits")

WON_IN_17 = "226744515337"
"""A stored position that only column 4 wins this soon. Its score is 7."""
WON_IN_17_MOVE_SCORES = [-1, 0, -1, 7, 6, -2, 0]


def shared(name):
    """A public data file that is not part of the project. The test is skipped without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def run_python(code, *, cwd=None, **variables):
    """Run code in a new interpreter, with more environment variables. It must succeed."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def run_after(prelude, *arguments, **options):
    """Run the command in a new interpreter, after some code that changes its surroundings."""
    code = f"{prelude}\nfrom c4oracle.cli.main import main\nmain()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, **{"capture_output": True, "text": True, "timeout": 300} | options)


def little_disk(size):
    """A prelude, after which no file can grow past so many bytes."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def wait_for(condition, seconds=120):
    """Return once `condition()` holds. The time limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
