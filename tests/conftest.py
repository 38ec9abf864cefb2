import logging
import random
import signal

import hypothesis
import pytest
from click.testing import CliRunner

from c4oracle import db
from c4oracle.cli.main import cli

pytest_plugins = ["tests.chromium", "tests.serving"]

# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Every run tries the same examples. A first example may have to wait for a kernel to compile.
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _clean_settings(monkeypatch):
    monkeypatch.delenv("C4ORACLE_DB", raising=False)
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)  # fresh seeds, but the same in every run
    yield
    log = logging.getLogger("c4oracle")
    log.handlers = []
    log.propagate = True


@pytest.fixture
def run():
    """Run the command in this process, and check its exit status."""

    def invoke(*arguments, status=0, input=None):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def oracle():
    with db.Oracle() as opened:
        yield opened


@pytest.fixture(scope="session")
def db_4x4(tmp_path_factory):
    """The whole 4x4 game. Copy it before changing it."""
    path = tmp_path_factory.mktemp("db") / "4x4.c4db"
    db.build(path, 16, board="4x4")
    return path
