"""Files of format 1, as a release wrote them, still open."""

import shutil

from c4oracle import db
from tests.db.support import EARLY_GAME, LATE_GAME, LATE_MOVE_SCORES
from tests.support import FIXTURES

DIGEST = "b7b744f9c3cc494f57309564eb46be3c1a39f5cb7b03a4f475997b334efe10d3"


def test_a_database_has_its_digest():
    assert db.verify(FIXTURES / "database-format-1.c4db").digest == DIGEST


def test_a_partial_build_resumes_to_that_digest(tmp_path):
    path = shutil.copy(FIXTURES / "partial-format-1.c4db", tmp_path / "db")
    assert db.build(path, 7).complete
    assert db.verify(path).digest == DIGEST


def test_a_cache_answers_with_no_search(tmp_path):
    path = shutil.copy(FIXTURES / "cache-format-1.c4db", tmp_path / "cache")
    with db.Oracle(use_db=False, cache=path) as oracle:
        assert oracle.move_scores(LATE_GAME) == LATE_MOVE_SCORES
        assert oracle.value(EARLY_GAME) == 1
        assert oracle.nodes == 0
