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


def shared(name):
    """A public data file that is not part of the project. The test is skipped without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def run_python(code, *, cwd=None, **variables):
    """Run code in a new interpreter, which must succeed."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
