"""Kaggle's replays, in the shapes that kaggle-environments writes, and players' names."""

import json

import pytest

from c4oracle.rl_eval.readers.formats.kaggle_replays import SEAT_NAMES, Episode, is_replay, replay_of
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.played_games import read_episodes
from c4oracle.solver import Board, InputError
from tests.rl_eval.readers.samples import GAME, opened

WON = [3, 3, 4, 4, 5, 5, 6]
TEAMS = ("north", "south")


def open_spiel(actions, rewards=(1, -1), opening=(), filled=True, **configuration):
    waiting = {"action": {"submission": -1}, "info": {}, "status": "ACTIVE"}
    steps = [[waiting, waiting], [waiting, waiting]]  # both agents are first asked to set up
    for ply, action in enumerate(actions, len(opening)):
        mover = {"action": {"submission": action}, "info": {"actionApplied": action}, "status": "INACTIVE"}
        steps.append([waiting, mover] if ply % 2 else [mover, waiting])
    history = [str(action) for action in [*opening, *actions]]
    return {
        "name": "open_spiel_connect_four",
        "configuration": {"openSpielGameName": "connect_four", **configuration},
        "info": {"TeamNames": list(TEAMS), "actionHistory": history, "initialActions": list(opening)},
        "rewards": list(rewards),
        "steps": steps if filled else [],
    }


def episode_of(replay, board="7x6"):
    return replay_of(replay, Board.parse(board), "here")


def episodes_in(text, name):
    with opened(text, name) as source:
        return list(read_episodes(source, Reading(GAME)))


@pytest.mark.parametrize("filled", [True, False])
def test_an_open_spiel_episode(filled):
    assert episodes_in(json.dumps(open_spiel(WON, filled=filled)), "in.json") == [Episode(WON, TEAMS, False)]


def test_a_set_opening_was_chosen_by_nobody():
    replay = open_spiel(WON[2:], opening=WON[:2])
    assert episodes_in(json.dumps(replay), "in.json") == [Episode(WON, TEAMS, False, opening_plies=2)]


def test_a_set_opening_is_part_of_the_game():
    replay = open_spiel(WON[2:], opening=WON[:2])
    assert episode_of(replay).actions == WON
    del replay["info"]["actionHistory"]
    assert episode_of(replay).actions == WON


@pytest.mark.parametrize(
    ("actions", "rewards", "forfeit"),
    [
        ([3, 3], (-1, 1), True),
        ([3], (1, None), True),
        ([3], (None, None), False),
        ([3], (0, 0), False),
        ([], (1, None), False),
    ],
)
def test_a_forfeit_is_a_reward_for_the_waiting_player(actions, rewards, forfeit):
    assert episode_of(open_spiel(actions, rewards)).forfeit == forfeit


@pytest.mark.parametrize(
    "configuration",
    [
        {"openSpielGameParameters": {"columns": 6, "rows": 5}, "openSpielGameString": "connect_four(columns=7,rows=6)"},
        {"openSpielGameParameters": {"columns": 7, "rows": 6}, "openSpielGameString": "connect_four(rows=5,columns=6)"},
    ],
)
def test_the_board_is_the_one_that_kaggle_played_on(configuration):
    replay = open_spiel([5], **configuration)
    assert episode_of(replay, "6x5").actions == [5]
    with pytest.raises(InputError, match="give --board 6x5"):
        episode_of(replay)


@pytest.mark.parametrize(
    ("replay", "message"),
    [
        (open_spiel([], openSpielGameName="chess"), "a game of 'chess'"),
        (open_spiel([], openSpielGameParameters={"x_in_row": 5}), "give --board 7x6:5"),
        (open_spiel([0] * 7), "here: move 7: column 1 is full"),
        (open_spiel(WON) | {"info": {"actionHistory": ["3"]}}, "different moves"),
        (open_spiel(WON, filled=False) | {"info": {}}, "no actionHistory"),
        (open_spiel(WON) | {"info": {"actionHistory": ["x"]}}, "not a sound Kaggle episode"),
        ({"name": "connectx", "steps": []}, "no steps"),
    ],
)
def test_a_bad_replay_is_refused(replay, message):
    with pytest.raises(InputError, match=message):
        episode_of(replay)


@pytest.mark.parametrize("value", ["4453", {"moves": "44"}, {"steps": [{"column": 3}]}, {"steps": [[0, 1]]}])
def test_other_json_is_no_replay(value):
    assert not is_replay(value)


def test_teams_without_names_are_called_by_their_seats():
    assert episode_of(open_spiel(WON) | {"info": {"TeamNames": [None, " "]}}).names == SEAT_NAMES


@pytest.mark.parametrize("name", ["Zoë\u00a0Li", "Zoë  Li ", "Zoë\u202fLi", "\ufeffZoë \u200bLi", "Zoe\u0308\u3000Li"])
def test_names_that_look_alike_are_one_player(name):
    replay = open_spiel(WON) | {"info": {"TeamNames": [name, "Bo"]}}
    assert episode_of(replay).names == ("Zoë Li", "Bo")
    assert episodes_in(f"moves,first,second\n44,{name},Bo\n", "in.csv")[0].names == ("Zoë Li", "Bo")
