"""The vector form of Connect4-v1, against Gymnasium's SyncVectorEnv of single environments."""

import numpy as np
import pytest

from c4oracle.rl_eval import Agent
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.solver import Board, InputError, PositionError
from tests.free_game import TicTacToeTruth

gymnasium = pytest.importorskip("gymnasium")

ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
GAMES = 4
STEPS = 16
CHANCE_OF_ANY_ACTION = 0.1


class Reckless(Agent):
    """A user's own agent, which draws in its own way and often forfeits."""

    name = "reckless"
    board = Board(5, 4)

    def reply(self, games, rng):
        return Reply(action=rng.poisson(3, len(games)))


SETTINGS = {
    "plain": {},
    "mover": {"seat": "mover", "opponent": ["centre", "random"], "encoding": "kaggle"},
    "openings": {"opponent": {"random": 1, "lookahead:2": 2}, "start_plies": (0, 17), "max_episode_steps": 3},
    "starts": {"opponent": "centre:temperature=1", "starts": ["12121", "3", "22"], "seat": "random", "truth": "weak"},
    "regret": {"opponent": "perfect:epsilon=0.5", "start_plies": (2, 6), "start_value": 1, "reward": "regret"},
    "searchers": {"opponent": ["mcts:5", "random+guard=1"], "truth": True, "encoding": "mover,opponent,mover@1"},
    "forfeits": {"opponent": [Reckless(), "random"], "seat": "second", "encoding": "openspiel"},
}


def assert_same(ours, theirs):
    """In values, types and shapes, at every depth."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[name] for name in theirs], list(theirs.values()))
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


class Twins:
    """Both forms, which must answer every call alike."""

    def __init__(self, mode, **settings):
        self.ours = gymnasium.make_vec(ID, GAMES, autoreset_mode=mode, **settings)
        self.theirs = gymnasium.make_vec(ID, GAMES, "sync", {"autoreset_mode": mode}, **settings)

    def reset(self, seed=None, **options):
        results = self.ours.reset(seed=seed, options=options)
        assert_same(results, self.theirs.reset(seed=seed, options=options))

    def step(self, rng):
        """Returns which games are over."""
        masks = self.ours.action_masks()
        assert_same(masks, np.array(self.theirs.call("action_masks")))
        may_be_played = masks | (rng.random((GAMES, 1)) < CHANCE_OF_ANY_ACTION)
        actions = (rng.random(masks.shape) * may_be_played).argmax(axis=1)
        results = self.ours.step(actions)
        assert_same(results, self.theirs.step(actions))
        _, _, terminated, truncated, _ = results
        return terminated | truncated


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_it_agrees_with_sync_vector_env(mode, settings):
    twins = Twins(mode, board="5x4", **settings)
    rng = np.random.default_rng(0)
    twins.reset(seed=7)
    games_ended = 0
    for _ in range(STEPS):
        is_over = twins.step(rng)
        games_ended += is_over.sum()
        if mode == "Disabled" and is_over.any():
            twins.reset(reset_mask=is_over)
    assert games_ended >= GAMES


def test_it_agrees_on_a_game_with_no_gravity():
    twins = Twins("SameStep", oracle=TicTacToeTruth(), truth="weak")
    rng = np.random.default_rng(0)
    twins.reset(seed=7)
    assert sum(twins.step(rng).sum() for _ in range(STEPS)) >= GAMES


def test_partial_resets_agree_with_sync_vector_env():
    twins = Twins("NextStep", render_mode="ansi", start_plies=(0, 4))
    rng = np.random.default_rng(0)
    twins.reset(seed=[5, 1, 9, 1])
    twins.step(rng)
    twins.reset(seed=3, reset_mask=np.array([True, False, False, True]), moves="445")
    twins.step(rng)
    twins.reset(seed=[None, 2, None, None])
    twins.step(rng)
    assert twins.ours.render() == twins.theirs.render()


def test_its_spaces_are_those_of_sync_vector_env():
    twins = Twins("NextStep")
    assert twins.ours.action_space == twins.theirs.action_space
    assert twins.ours.observation_space == twins.theirs.observation_space


def test_each_game_can_have_its_own_start():
    _, info = gymnasium.make_vec(ID, 3, seat="first").reset(options={"moves": ["44", None, "1234"]})
    assert info["moves"].tolist() == ["44", "", "1234"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"reset_mask": np.array([0, 1])}}, "2 bools"),
        ({"options": {"reset_mask": np.array([True])}}, "2 bools"),
        ({"options": {"moves": ["44"]}}, "one for each of the 2 games"),
        ({"seed": [1]}, "one for each of the 2 games"),
    ],
)
def test_a_reset_for_other_games_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(ID, 2).reset(**arguments)


def test_a_step_before_a_reset_is_refused():
    with pytest.raises(InputError, match="has not begun"):
        gymnasium.make_vec(ID, 2).step([0, 0])


def test_without_autoreset_a_step_past_the_end_is_refused():
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(InputError, match="game 0 is over"):
        envs.step([0, 0])


def test_an_illegal_action_that_raises_moves_no_game():
    envs = gymnasium.make_vec(ID, 2, illegal="raise", render_mode="ansi")
    envs.reset(seed=0)
    before = envs.render()
    with pytest.raises(PositionError):
        envs.step([0, 7])
    assert envs.render() == before
