"""Connect4-v1: its starts, its truth, and Gymnasium's conventions."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, encode, load_agent, load_suite, mine_mistakes
from c4oracle.rl_eval.core.encodings import NAMED
from c4oracle.solver import InputError, Position, PositionError

gymnasium = pytest.importorskip("gymnasium")
env_checker = pytest.importorskip("gymnasium.utils.env_checker")

ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
FIRST_WINS_IN_COLUMN_1 = "121212"
FINISHED = "1212121"
STARTS = ["4453", "1", "776"]


def starts_seen(**settings):
    env = gymnasium.make(ID, **settings)
    return {env.reset(seed=seed)[1]["moves"] for seed in range(20)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"encoding": "pgx", "opponent": {"random": 3, "lookahead:2": 1}, "starts": STARTS, "render_mode": "ansi"},
        {"encoding": "kaggle", "board": "4x4", "truth": "weak", "reward": "regret", "start_plies": (0, 6)},
    ],
)
def test_it_passes_gymnasiums_own_check_without_a_warning(settings):
    env_checker.check_env(gymnasium.make(ID, **settings).unwrapped)


@pytest.mark.parametrize(("moves", "seat"), [("4453", 1), ("445", 2), ("", 1)])
def test_the_learner_plays_whoever_is_to_move_in_a_given_start(moves, seat):
    env = gymnasium.make(ID, start_plies=9, start_value=1)
    infos = [env.reset(seed=seed, options={"moves": moves})[1] for seed in range(5)]
    assert {(info["moves"], info["seat"]) for info in infos} == {(moves, seat)}


@pytest.mark.parametrize(("seat", "moves"), [("first", {"4453"}), ("second", {"44534"}), ("random", {"4453", "44534"})])
def test_with_a_seat_the_opponent_moves_if_the_start_is_its_turn(seat, moves):
    assert starts_seen(starts=["4453"], seat=seat, opponent="centre") == moves


def test_the_option_holds_for_one_game():
    env = gymnasium.make(ID, seat="first")
    env.reset(options={"moves": "4453"})
    assert env.reset()[1]["moves"] == ""


@pytest.mark.parametrize("encoding", [*NAMED, "playable,mover@1", "signed-first,turn:transposed:scale=0.3"])
@pytest.mark.parametrize("moves", ["4453", "445"])
def test_the_observation_is_the_starts(encoding, moves):
    observation, _ = gymnasium.make(ID, encoding=encoding).reset(options={"moves": moves})
    np.testing.assert_array_equal(observation, encode([moves], encoding)[0], strict=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"move": "44"}, "no option 'move'"),
        ("4453", "must be a dict"),
        ({"moves": 4453}, "takes a move string"),
        ({"moves": FINISHED}, "is finished"),
        ({"moves": "1111111"}, "column 1 is full"),
        ({"moves": "48"}, "columns are 1-7"),
    ],
)
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_bad_options_are_refused(make, options, message):
    with pytest.raises(InputError, match=message):
        make(ID).reset(options=options)


def test_a_start_that_the_opponent_wins_at_once_is_refused():
    env = gymnasium.make(ID, seat="second", opponent=lambda boards: np.zeros(len(boards), int))
    with pytest.raises(InputError, match="it ends the game"):
        env.reset(options={"moves": FIRST_WINS_IN_COLUMN_1})


def test_starts_come_from_a_list():
    assert starts_seen(starts=STARTS) == set(STARTS)


def test_starts_come_from_a_file(tmp_path):
    path = tmp_path / "mistakes.csv"
    path.write_text("score,moves\n" + "".join(f"0,{moves}\n" for moves in STARTS))
    assert starts_seen(starts=path) == set(STARTS)


def test_a_file_of_starts_is_read_as_asked(tmp_path):
    path = tmp_path / "starts.txt"
    path.write_text("3342\n")
    assert starts_seen(starts=str(path), reading={"zero_based": True}) == {"4453"}


def test_starts_come_from_a_suite():
    suite = load_suite("quick")[:3]
    assert starts_seen(starts=suite) == set(suite.games.moves())


def test_starts_come_from_mined_mistakes_and_from_their_file(tmp_path):
    mistakes = mine_mistakes("centre", 2, min_ply=30, players=["random"])
    mistakes.save(tmp_path / "mistakes.jsonl")
    assert starts_seen(starts=mistakes) == set(mistakes.moves)
    assert starts_seen(starts=tmp_path / "mistakes.jsonl") == set(mistakes.moves)


def test_starts_come_from_boards():
    (moves,) = starts_seen(starts=encode(["4453"]))
    assert Position.from_moves(moves) == Position.from_moves("4453")


def test_start_value_chooses_among_the_starts():
    assert starts_seen(starts=["1", "3", "4"], start_value=0) == {"3"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"starts": ["44", FINISHED]}, f"1 of 2. The first is '{FINISHED}', at index 1"),
        ({"starts": ["44", "1111111"]}, "position 1: move 7"),
        ({"starts": []}, "1 to 1,000,000 starts"),
        ({"starts": "4453"}, "move strings go in a list"),
        ({"starts": 4453}, "not a int"),
        ({"starts": STARTS, "start_plies": 2}, "not both"),
        ({"starts": STARTS, "reading": {"zero_based": True}}, "how to read a file"),
        ({"starts": STARTS, "reading": {"zerobased": True}}, "takes no 'zerobased'"),
        ({"starts": load_suite("quick")[:1], "board": "5x4"}, "are on 7x6"),
        ({"truth": "cheap"}, "True, False or 'weak'"),
        ({"seat": "third"}, "no seat"),
        ({"render_mode": "svg"}, "no render mode"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"strats": STARTS}, "takes no 'strats'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(ID, **settings)


def test_weak_truth_gives_values_and_no_distances():
    _, info = gymnasium.make(ID, truth="weak").reset(options={"moves": ""})
    assert info["value"] == 1
    assert info["move_values"].tolist() == [-1, -1, 0, 1, 0, -1, -1]
    assert not {"score", "move_scores"} & set(info)


def test_full_truth_adds_the_scores():
    _, info = gymnasium.make(ID, truth=True).reset(options={"moves": "444444"})
    assert info["score"] == info["move_scores"].max()
    assert info["move_values"][3] == -128


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_sample_under_the_mask_is_legal(make):
    env = make(ID)
    _, info = env.reset(options={"moves": "111111222222"})
    actions = np.array([env.action_space.sample(info["action_mask"]) for _ in range(100)])
    assert set(actions.ravel()) == {2, 3, 4, 5, 6}


def test_a_finished_game_allows_every_action():
    env = gymnasium.make(ID)
    env.reset(options={"moves": FIRST_WINS_IN_COLUMN_1})
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated) == (1, True)
    assert info["action_mask"].all()
    assert env.action_space.sample(info["action_mask"]) in env.action_space


@pytest.mark.parametrize("action", [7, -1, 2.5])
def test_an_illegal_action_raises_on_request(action):
    env = gymnasium.make(ID, illegal="raise").unwrapped
    env.reset(seed=0)
    with pytest.raises(PositionError, match="is illegal"):
        env.step(action)


@pytest.mark.parametrize("action", ["3", None, [1, 2]])
def test_what_is_no_action_is_refused(action):
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match="takes one action"):
        env.step(action)


def test_a_step_in_which_the_opponent_fails_is_taken_back():
    failing = load_agent(lambda boards: 1 / 0, encoding="planes")
    env = gymnasium.make(ID, opponent=failing, render_mode="ansi")
    env.reset(options={"moves": "44"})
    with pytest.raises(AgentError):
        env.step(0)
    assert env.render() == str(Position.from_moves("44"))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_closing_it_closes_the_opponent(make):
    opponent = load_agent("centre")
    opponent.close = Mock()
    make(ID, opponent=opponent).close()
    opponent.close.assert_called_once()


def test_an_image_shows_each_players_stones_in_one_colour():
    envs = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    envs.reset(options={"moves": ["1", "17"]})
    one_stone, two_stones = envs.render()
    bottom_left = (-24, 24)
    bottom_right = (-24, -24)
    assert one_stone[bottom_left].tolist() == two_stones[bottom_left].tolist()
    assert len({tuple(two_stones[bottom_left]), tuple(two_stones[bottom_right]), tuple(one_stone[bottom_right])}) == 3


@pytest.mark.slow
def test_importing_it_leaves_pytorch_and_sb3_alone():
    code = "import sys, c4oracle.rl_eval.envs.vector; sys.exit(bool({'torch', 'stable_baselines3'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_refused_first_reset_leaves_it_usable():
    env = gymnasium.make(ID)
    with pytest.raises(InputError):
        env.reset(options={"move": "4"})
    env.reset(options={"moves": ""})
    *_, info = env.step(3)
    assert info["moves"].startswith("4")
