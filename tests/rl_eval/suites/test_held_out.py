"""No position of a test set reaches a training set under the defaults."""

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import export_suite, grade, load_suite, mine_mistakes, sample
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver import InputError
from tests.support import BAD_INPUT, names_in

LATE_GAMES = {"players": ["lookahead:2"], "min_ply": 16, "weak": True, "moves": False}


def states_in(path, oracle):
    with np.load(path) as arrays:
        return set(oracle.game.canonical(oracle.states_of(arrays["moves"])).tolist())


def states_of_suites(oracle, *names, seed=0):
    return {state for name in names for state in load_suite(name, oracle, seed=seed).games.canonical.tolist()}


def test_two_samples_are_drawn_afresh(tmp_path, oracle):
    sample(tmp_path / "train.npz", 800, **LATE_GAMES)
    sample(tmp_path / "test.npz", 200, **LATE_GAMES)
    assert len(states_in(tmp_path / "train.npz", oracle) & states_in(tmp_path / "test.npz", oracle)) < 3
    assert names_in(tmp_path) == ["test.npz", "train.npz"]


def test_the_printed_seed_repeats_a_sample(tmp_path, run):
    options = "-n", 20, "--max-ply", 10
    seed = run("sample", "-o", tmp_path / "a.csv", *options).stderr.partition("--seed ")[2].partition(".")[0]
    run("sample", "-o", tmp_path / "b.csv", *options, "--seed", seed)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_a_resumed_sample_keeps_its_seed(tmp_path, caplog):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with caplog.at_level("INFO", "c4oracle"), pytest.raises(KeyboardInterrupt):
        sample(tmp_path / "set.csv", 20, max_ply=10, progress=interrupt)
    assert f"--seed {sample(tmp_path / 'set.csv', 20, max_ply=10).seed}." in caplog.messages[0]
    assert names_in(tmp_path) == ["set.csv"]


def test_two_rounds_of_mining_are_drawn_afresh():
    assert mine_mistakes("centre", 20, min_ply=20).moves != mine_mistakes("centre", 20, min_ply=20).moves


def test_a_sample_leaves_out_an_excluded_file(tmp_path, oracle, run):
    options = "-n", 300, "--max-ply", 6, "--seed", 1
    run("sample", "-o", tmp_path / "train.npz", *options)
    run("sample", "-o", tmp_path / "test.npz", *options, "--exclude", tmp_path / "train.npz")
    assert states_in(tmp_path / "train.npz", oracle).isdisjoint(states_in(tmp_path / "test.npz", oracle))


@pytest.mark.parametrize("exclude_suites", [True, False])
def test_a_sample_holds_a_packaged_position_only_on_request(tmp_path, oracle, exclude_suites):
    options = {} if exclude_suites else {"exclude_suites": False}
    sample(tmp_path / "set.npz", 1000, max_ply=8, seed=0, **options)
    suites = states_of_suites(oracle, "standard", "quick", "tactics", "hard")
    assert states_in(tmp_path / "set.npz", oracle).isdisjoint(suites) == exclude_suites


@pytest.mark.slow
@pytest.mark.parametrize(("board", "seed"), [("4x4", 0), ("4x4", 1), ("4x4:3:free", 0)])
def test_another_boards_suites_are_held_out_too(tmp_path, board, seed):
    oracle = Oracle(board=board)
    graded = states_of_suites(oracle, "quick", "tactics", seed=seed)
    sample(tmp_path / "set.npz", 3000, players=["random"], oracle=oracle)
    assert graded.isdisjoint(states_in(tmp_path / "set.npz", oracle))
    assert graded.isdisjoint(mine_mistakes("random", 300, oracle=oracle).games.canonical.tolist())


@pytest.mark.slow
def test_a_network_is_never_fitted_to_a_graded_position(oracle_4x4, monkeypatch):
    pytest.importorskip("torch")
    learner = make_learner("dqn", oracle_4x4, seed=0)
    fitted = set()
    outputs = learner.outputs
    monkeypatch.setattr(learner, "outputs", lambda states: fitted.update(states.tolist()) or outputs(states))
    for _ in range(3):
        learner.run_round()
    graded = states_of_suites(oracle_4x4, "quick")
    assert graded & set(oracle_4x4.game.canonical(learner.replay.state).tolist())
    assert graded.isdisjoint(oracle_4x4.game.canonical(np.array(list(fitted))).tolist())


@pytest.mark.slow
@pytest.mark.parametrize(("board", "suite"), [("tictactoe", "quick"), ("tictactoe", "tactics"), ("4x4", "all")])
def test_a_grade_says_when_nothing_is_held_out(board, suite):
    report = grade("random", suite, limit=100, oracle=Oracle(board=board))
    assert any("none is held out from training" in note for note in report.notes)


def test_a_grade_leaves_out_excluded_positions_and_their_images(tmp_path, oracle):
    quick = load_suite("quick")
    images = quick.games[:100].transformed(oracle.game.symmetries[0]).moves()
    (tmp_path / "buffer.csv").write_text("\n".join(["moves", *(f'"{moves}"' for moves in images)]))
    report = grade("centre", "quick", exclude=tmp_path / "buffer.csv")
    assert report.suite.name == "quick-v1, less 100 excluded"
    assert report.metrics == grade("centre", quick[100:]).metrics == grade("centre", "quick", exclude=images).metrics


def test_a_grade_needs_a_position_that_is_not_excluded(tmp_path, run):
    export_suite(load_suite("quick"), tmp_path / "quick.npz")
    result = run("grade", "centre", "--suite", "quick", "--exclude", tmp_path / "quick.npz", status=BAD_INPUT)
    assert "every position of the suite" in result.stderr


def test_a_split_is_refused_beside_a_part_that_it_would_not_replace(tmp_path):
    sample(tmp_path / "set.csv", 30, max_ply=10, split="80,10,10")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=r"set\.test\.csv is part of an older split"):
        sample(tmp_path / "set.csv", 30, max_ply=10, split="80,20")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
