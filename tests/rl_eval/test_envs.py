import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import encode, kaggle_agent, load_agent, openspiel_bot, pettingzoo_policy
from c4oracle.solver import InputError, Position, PositionError

gymnasium = pytest.importorskip("gymnasium")
ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v0"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"encoding": "pgx", "opponent": {"random": 3, "lookahead:2": 1}, "seat": "second"},
        {"encoding": "kaggle", "board": "4x4", "truth": True, "reward": "regret", "start_plies": (0, 6)},
    ],
)
def test_check_env(settings):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(ID, **settings).unwrapped)


def test_following_the_truth_wins_every_won_start():
    settings = {"board": "5x4", "opponent": "perfect", "truth": True, "start_plies": (3, 10), "start_value": 1}
    envs = gymnasium.make_vec(ID, 16, reward="regret", **settings)
    (_, info), results = envs.reset(seed=0), []
    assert (info["value"] == 1).all() and set(info["seat"]) == {1, 2}
    for _ in range(30):
        _, rewards, ended, _, info = envs.step(info["move_scores"].argmax(axis=1))
        assert (rewards == ended).all()
        results += rewards[ended].tolist()
    assert len(results) > 32


def test_regret_is_paid_at_the_blunder():
    env = gymnasium.make(ID, board="5x4", opponent="perfect", truth=True, reward="regret", start_plies=4, start_value=0)
    for seed in range(10):
        _, info = env.reset(seed=seed)
        worst = np.where(info["action_mask"], info["move_scores"], 99).argmin()
        _, reward, ended, _, _ = env.step(worst)
        assert reward == np.sign(info["move_scores"][worst]) / 2 - ended


def test_illegal_moves_are_never_silent(caplog):
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    _, reward, ended, _, info = env.step(7)
    assert (reward, ended, info["illegal_action"]) == (-1, True, True) and "forfeited" in caplog.text
    strict = gymnasium.make(ID, illegal="raise").unwrapped
    strict.reset(seed=0)
    with pytest.raises(PositionError, match="action 7 is illegal"):
        strict.step(7)
    with pytest.raises(InputError, match="no start"):
        gymnasium.make(ID, board="4x4", seat="first", start_value=1).reset()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_subprocess_workers_play_the_same_games():
    def play(mode):
        envs = gymnasium.make_vec(ID, 2, mode, opponent="lookahead:2")
        seen = [envs.reset(seed=1)[0]]
        seen += [envs.step(np.argmax(envs.call("action_masks"), axis=1))[0] for _ in range(12)]
        envs.close()
        return np.array(seen)

    assert (play("async") == play("sync")).all()


def test_whole_games_inside_pettingzoo():
    env = pytest.importorskip("pettingzoo.classic.connect_four_v3").env()
    policies = {"player_0": pettingzoo_policy("lookahead:4", seed=0), "player_1": pettingzoo_policy("random", seed=0)}
    for seed in range(5):
        env.reset(seed=seed)
        moves = ""
        while not (position := Position.from_moves(moves)).is_over:
            observation = env.last()[0]
            assert np.array_equal(observation["observation"], encode([moves], "pettingzoo")[0])
            env.step(action := policies[env.agent_selection](observation))
            moves += str(action + 1)
        assert position.winner == 1 and env.rewards["player_0"] == 1


@pytest.mark.parametrize("encoding", ["openspiel", "openspiel-egocentric"])
def test_whole_games_inside_openspiel(encoding):
    pyspiel = pytest.importorskip("pyspiel")
    game = pyspiel.load_game("connect_four", {"egocentric_obs_tensor": encoding != "openspiel"})
    bots = [openspiel_bot("random", seed=0), openspiel_bot("lookahead:4", seed=0)]
    for _ in range(3):
        state = game.new_initial_state()
        while not state.is_terminal():
            moves = "".join(str(action + 1) for action in state.history())
            assert state.observation_tensor() == encode([moves], encoding).ravel().tolist()
            state.apply_action(bots[state.current_player()].step(state))
        assert state.returns() == [-1, 1]
    assert pyspiel.evaluate_bots(game.new_initial_state(), bots, 0) == [-1, 1]


def test_the_kaggle_function():
    wrapped = load_agent(kaggle_agent("perfect", oracle=Oracle()))
    assert [wrapped.move(moves) for moves in ("226744515337", "12121")] == [3, 0]


def test_the_vector_form_can_restart_in_the_same_step():
    envs = gymnasium.make_vec(
        "c4oracle.rl_eval.envs:c4oracle/Connect4-v0",
        2,
        opponent=lambda boards: np.full(len(boards), 6),
        seat="first",
        autoreset_mode="SameStep",
    )
    envs.reset(seed=0)
    for other in (1, 2, 1, 2):
        observations, rewards, ended, _, info = envs.step(np.array([0, other]))
    assert rewards.tolist() == [1, -1] and ended.all() and not observations.any() and envs.action_masks().all()
    assert info["final_obs"].sum(axis=(1, 2, 3)).tolist() == [7, 8]
