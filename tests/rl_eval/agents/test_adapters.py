"""Our agents inside other frameworks."""

import numpy as np
import pytest

from c4oracle.rl_eval import encode, kaggle_agent, load_agent, openspiel_bot, pettingzoo_policy
from c4oracle.solver import InputError, Position

SECOND_PLAYER_WINS = [-1, 1]


@pytest.mark.slow
def test_whole_games_inside_pettingzoo():
    env = pytest.importorskip("pettingzoo.classic.connect_four_v3").env()
    policies = {"player_0": pettingzoo_policy("lookahead:4", seed=0), "player_1": pettingzoo_policy("random", seed=0)}
    for seed in range(5):
        env.reset(seed=seed)
        moves = ""
        while not Position.from_moves(moves).is_over:
            observation, *_ = env.last()
            assert np.array_equal(observation["observation"], encode([moves], "pettingzoo")[0])
            action = policies[env.agent_selection](observation)
            env.step(action)
            moves += str(action + 1)
        assert Position.from_moves(moves).winner == 1
        assert env.rewards["player_0"] == 1


@pytest.mark.parametrize(("encoding", "is_egocentric"), [("openspiel", False), ("openspiel-egocentric", True)])
def test_whole_games_inside_openspiel(encoding, is_egocentric):
    pyspiel = pytest.importorskip("pyspiel")
    game = pyspiel.load_game("connect_four", {"egocentric_obs_tensor": is_egocentric})
    bots = [openspiel_bot("random", seed=0), openspiel_bot("lookahead:4", seed=0)]
    for _ in range(3):
        state = game.new_initial_state()
        while not state.is_terminal():
            moves = "".join(str(action + 1) for action in state.history())
            assert state.observation_tensor() == encode([moves], encoding).ravel().tolist()
            state.apply_action(bots[state.current_player()].step(state))
        assert state.returns() == SECOND_PLAYER_WINS
    assert pyspiel.evaluate_bots(game.new_initial_state(), bots, 0) == SECOND_PLAYER_WINS


@pytest.mark.parametrize(("moves", "only_good_action"), [("226744515337", 3), ("12121", 0)])
def test_the_kaggle_function_plays_as_its_agent_does(oracle, moves, only_good_action):
    submission = kaggle_agent("perfect", oracle=oracle)
    assert load_agent(submission).move(moves) == only_good_action


def openspiel_state(actions, **parameters):
    state = pytest.importorskip("pyspiel").load_game("connect_four", parameters).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


def test_an_openspiel_bot_follows_the_hosts_board():
    state = openspiel_state([0, 0, 0, 0], rows=4, columns=4)
    bot = openspiel_bot(lambda boards: {"logits": [[3, 2, 1, 0]] * len(boards)}, encoding="canonical")
    assert bot.step(state) == 1


@pytest.mark.parametrize("later_actions", [[], [5, 5]])
def test_an_openspiel_state_that_was_set_up_is_read_from_its_board(later_actions):
    played = openspiel_state([0, 6, 0, 6, 0, 2])
    state = played.get_game().new_initial_state(played.to_json())
    for action in later_actions:
        state.apply_action(action)
    assert openspiel_bot("lookahead:1", seed=0).step(state) == 0


def test_another_openspiel_game_is_refused():
    state = pytest.importorskip("pyspiel").load_game("nim").new_initial_state()
    with pytest.raises(InputError, match="not connect_four"):
        openspiel_bot("centre").step(state)


@pytest.mark.slow
def test_a_whole_game_inside_kaggle_on_another_board():
    env = pytest.importorskip("kaggle_environments").make("connectx", {"rows": 4, "columns": 5}, debug=True)
    last_step = env.run([kaggle_agent("centre"), kaggle_agent("centre")])[-1]
    assert [player.status for player in last_step] == ["DONE", "DONE"]


def test_a_pettingzoo_policy_follows_the_observations_size():
    assert pettingzoo_policy("centre")(np.zeros((4, 5, 2))) == 2


def test_an_agent_for_one_board_refuses_another(oracle):
    for policy in (pettingzoo_policy(load_agent("centre")), pettingzoo_policy("centre", oracle=oracle)):
        with pytest.raises(InputError, match="host's board is 5x4, but centre plays on 7x6"):
            policy(np.zeros((4, 5, 2)))
