"""An Oracle's answers, its choice of database, and its use from threads and processes."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from c4oracle import db
from c4oracle.solver import Board, InputError, Position
from c4oracle.solver.scores import NO_SCORE
from tests.db.support import EARLY_GAME, LATE_GAME, SMALL
from tests.support import posix_only

STORED_AND_SEARCHED = ("", "44", LATE_GAME, LATE_GAME[:-1], EARLY_GAME, EARLY_GAME + "1")


def test_the_first_player_wins_only_by_the_centre(oracle):
    assert oracle.score("") == 1
    assert oracle.move_scores("") == [-2, -1, 0, 1, 0, -1, -2]
    assert oracle.best_actions("") == [3]


def test_labels_from_arrays(oracle):
    positions = [Position.from_moves(moves) for moves in ("", EARLY_GAME, "1212121")]
    labels = oracle.label(np.array([position.to_array() for position in positions]))
    assert labels.scores.tolist() == [1, 7, -18]
    assert labels.values.tolist() == [1, 1, -1]
    assert labels.plies_to_end.tolist() == [41, 17, 0]
    assert labels.move_scores[1].tolist() == [-1, 0, -1, 7, 6, -2, 0]
    assert labels.move_scores[2].tolist() == [NO_SCORE] * 7
    assert labels.legal.sum(axis=1).tolist() == [7, 7, 0]
    assert oracle.label(positions, weak=True).move_scores[1].tolist() == [-1, 0, -1, 1, 1, -1, 0]


def test_another_board_is_searched_without_the_packaged_database():
    assert db.Oracle(board="5x4").score("") == 0


def test_a_database_for_another_board_is_refused(db_4x4):
    with pytest.raises(InputError, match="for 4x4, not 7x6"):
        db.Oracle(db_4x4, board="7x6")


def test_a_missing_database_is_refused(tmp_path):
    with pytest.raises(InputError, match="no database at"):
        db.Oracle(tmp_path / "absent")


def test_the_environment_names_the_default_database(db_4x4, monkeypatch):
    monkeypatch.setenv("C4ORACLE_DB", str(db_4x4))
    assert db.Oracle().board == SMALL
    assert db.info().board == "4x4"
    assert db.Oracle(use_db=False).board == Board()


@posix_only
def test_a_read_only_folder_is_enough(tmp_path, db_4x4):
    path = shutil.copy(db_4x4, tmp_path / "db")
    path.chmod(0o444)
    tmp_path.chmod(0o555)

    def times_changed():
        """Root may write anywhere, so the test also looks for any trace of a write."""
        return path.stat().st_mtime_ns, tmp_path.stat().st_mtime_ns

    before = times_changed()
    assert db.Oracle(path).score("") == 0
    assert db.verify(path).complete
    assert times_changed() == before
    tmp_path.chmod(0o755)


def score_all(oracle):
    return [oracle.score(moves) for moves in STORED_AND_SEARCHED]


def test_a_pickled_oracle_gives_the_same_scores(oracle):
    assert score_all(pickle.loads(pickle.dumps(oracle))) == score_all(oracle)


@pytest.mark.slow
def test_threads_may_share_an_oracle_or_each_open_their_own(oracle):
    sharing = [db.Oracle()] * 4
    separate = [db.Oracle() for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(score_all, sharing + separate)) == [score_all(oracle)] * 8


@pytest.mark.slow
def test_a_spawned_process_gives_the_same_scores(oracle):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(score_all, oracle).result() == score_all(oracle)


def score_in_child(queue, inherited):
    inherited.close()
    queue.put(score_all(inherited))
    queue.put(score_all(db.Oracle()))


@pytest.mark.filterwarnings("ignore:.*fork")
@posix_only
def test_a_forked_process_may_use_the_oracle_that_it_inherits_or_open_another(oracle):
    expected = score_all(oracle)
    fork = multiprocessing.get_context("fork")
    queue = fork.Queue()
    child = fork.Process(target=score_in_child, args=(queue, oracle))
    child.start()
    from_inherited = queue.get(timeout=120)
    from_new = queue.get(timeout=120)
    child.join()
    assert from_inherited == expected
    assert from_new == expected
