import pytest

from c4oracle.db import Oracle


@pytest.fixture(scope="session")
def oracle_6x4():
    """A board that is quick to search, and on which the second player wins."""
    return Oracle(board="6x4")


@pytest.fixture(scope="session")
def oracle_4x4(db_4x4):
    """A drawn board, wholly in a database."""
    return Oracle(db_4x4, threads=1)
