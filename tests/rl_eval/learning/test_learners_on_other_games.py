"""The learners on games other than Connect-4, and `distil`."""

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import load_agent, train
from c4oracle.rl_eval.agents.checkpoints import Checkpoint, with_prefix
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.learning import teacher as teaching
from c4oracle.rl_eval.learning.settings import SETTINGS
from c4oracle.rl_eval.learning.td import PatternCounts
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver import InputError, game_for
from tests.support import FIXTURES

GOMOKU = "7x7:5:free"
BRIEF = {
    "tabular": {},
    "dqn": {"uses_per_move": 1},
    "td": {"rarity_exploration": 1},
    "alphazero": {"uses_per_move": 1, "simulations": 2},
}


def brief_learner(name, board, **settings):
    if name != "tabular":
        pytest.importorskip("torch")
    return make_learner(name, Oracle(board=board, threads=1), 0, SETTINGS[name](games_per_round=2, **settings))


def some_games(board, plies, count=8):
    return random_games(game_for(board), np.full(count, plies), np.random.default_rng(0))


def save(learner, arrays, path):
    facts = {"learner": "any", "model": learner.model, "board": str(learner.game.board), "seed": 0, "minutes": 1.0}
    progress = {"games": learner.games_played, "rounds": learner.rounds, "status": learner.status}
    Checkpoint(facts | progress, arrays).save(path)
    return path


def saved_table(board, path, rounds=2):
    learner = brief_learner("tabular", board)
    for _ in range(rounds):
        learner.run_round()
    return save(learner, with_prefix("weights", learner.weights()), path)


def assert_resumes(make, path):
    whole = make()
    whole.run_round()
    resumed = make()
    resumed.restore(Checkpoint.load(save(whole, whole.resume_arrays(), path)))
    whole.run_round()
    resumed.run_round()
    np.testing.assert_equal(resumed.weights(), whole.weights())


@pytest.mark.slow
@pytest.mark.parametrize(("name", "board"), [("tabular", "9x7"), ("dqn", "9x7"), ("td", GOMOKU), ("alphazero", GOMOKU)])
def test_a_learner_resumes_with_two_word_states(name, board, tmp_path):
    assert_resumes(lambda: brief_learner(name, board, **BRIEF[name]), tmp_path / "resume.npz")


def test_a_table_of_two_word_states_finds_each_under_every_symmetry():
    games = some_games(GOMOKU, 6, count=200)
    returns = np.linspace(-1, 1, len(games))
    table = ValueTable(games.game)
    table.average_in(games.states[::2], returns[::2])
    table.average_in(games.states[1::2], returns[1::2])
    for symmetry in games.game.symmetries:
        assert table.lookup(games.transformed(symmetry)) == pytest.approx(returns, abs=1e-6)
    assert not table.lookup(games.children()).any()


def test_each_image_of_a_step_keeps_its_move_and_policy():
    learner = brief_learner("dqn", GOMOKU)
    learner.run_round()
    game = learner.game
    step = learner.replay[np.full(8, 5)]
    step.policy[:] = np.eye(game.num_actions)[step.action]
    images = step.augmented(game, np.arange(8) / 8)
    assert len(np.unique(images.state)) == 8
    assert len(np.unique(game.canonical(game.play(images.state, images.action)))) == 1
    assert images.policy.argmax(axis=1).tolist() == images.action.tolist()


def test_patterns_shrink_to_fit_a_narrow_board():
    game = game_for("2x5:3")
    assert PatternCounts(game, 3).rarity(game.start(1)).tolist() == [1]


@pytest.mark.slow
def test_nothing_is_kept_back_in_a_game_that_the_suite_fills():
    teacher = teaching.Teacher(Oracle(board="tictactoe"))
    is_taught, _ = teacher.move_scores(some_games("tictactoe", 3).states)
    assert is_taught.all()


@pytest.mark.slow
def test_only_proved_positions_are_taught(monkeypatch):
    graded, open_four, empty = "a1b1", "b4a1c4g1d4a7e4g7", ""
    games = Games.of(game_for(GOMOKU), [graded, open_four + "d1", empty])
    monkeypatch.setattr(teaching, "is_held_out", lambda asked: asked.plies == len(graded) // 2)
    teacher = teaching.Teacher(Oracle(board=GOMOKU))
    is_taught, scores = teacher.move_scores(games.states, weak=True)
    assert is_taught.tolist() == [False, True, False]
    assert scores.max() == -1
    assert teacher.good_moves(games.states)[~is_taught].all()


@pytest.fixture
def teacher(tmp_path):
    return saved_table(GOMOKU, tmp_path / "table.c4ckpt")


def test_distil_resumes(teacher, tmp_path):
    assert_resumes(lambda: brief_learner("distil", GOMOKU, teacher=teacher), tmp_path / "resume.npz")


def test_distil_does_not_resume_with_a_changed_teacher(teacher, tmp_path):
    learner = brief_learner("distil", GOMOKU, teacher=teacher)
    saved = Checkpoint.load(save(learner, learner.resume_arrays(), tmp_path / "resume.npz"))
    saved_table(GOMOKU, teacher, rounds=3)
    with pytest.raises(InputError, match="has changed"):
        brief_learner("distil", GOMOKU, teacher=teacher).restore(saved)


def test_distil_draws_positions_by_their_visits(tmp_path):
    learner = brief_learner("distil", "tictactoe", teacher=saved_table("tictactoe", tmp_path / "table.c4ckpt", 10))
    visits = learner.table.visits
    drawn = np.bincount(learner.drawn_entries(100_000, np.random.default_rng(0)), minlength=len(visits))
    assert drawn[0] == 0
    assert drawn / drawn.sum() == pytest.approx(visits / visits.sum(), abs=0.003)


def test_the_distilled_network_is_the_same_in_onnx(teacher):
    learner = brief_learner("distil", GOMOKU, teacher=teacher)
    learner.run_round()
    games = some_games(GOMOKU, 9)
    assert learner.frozen_agent().outputs(games).value == pytest.approx(learner.agent().outputs(games).value, abs=1e-5)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        ("", "needs a teacher"),
        (7, "must be a path"),
        ("nowhere", "no folder or file"),
        (FIXTURES / "shallow-format-1.c4ckpt", "holds a network"),
        (FIXTURES / "run-format-2" / "checkpoint-000.c4ckpt", "has played no games"),
    ],
)
def test_a_bad_teacher_is_refused_before_anything_is_written(teacher, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train("distil", tmp_path / "run", settings={"teacher": teacher})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_distil_learns_its_teachers_values(tmp_path):
    teacher = saved_table("tictactoe", tmp_path / "table.c4ckpt", rounds=10)
    learner = brief_learner("distil", "tictactoe", teacher=teacher)
    learner.learn_from_games(1000, np.random.default_rng(0))
    values = learner.agent().outputs(Games(learner.game, learner.table.states[1:])).value
    targets = learner.table.values[1:]
    assert np.mean((values - targets) ** 2) < targets.var() / 2


@pytest.mark.slow
def test_a_distilled_run_is_an_agent_on_its_teachers_board(run, tmp_path):
    pytest.importorskip("torch")
    teacher = saved_table("tictactoe", tmp_path / "table.c4ckpt")
    run("train", "distil", "-o", tmp_path / "run", "--set", f"teacher={teacher}", "--games", 1, "--threads", 1)
    assert load_agent(tmp_path / "run").move("a1b1a2b2") == game_for("tictactoe").action_names.index("a3")
