"""Reviews of move strings and of Kaggle episodes."""

import json

import msgspec
import pytest

from c4oracle.rl_eval import review
from c4oracle.solver import InputError


def kaggle_episode(actions, last_status="DONE"):
    steps = [[{"action": 0, "status": "ACTIVE"}, {"action": 0, "status": "INACTIVE"}]]
    for ply, action in enumerate(actions):
        mover = {"action": action, "status": last_status if ply + 1 == len(actions) else "INACTIVE"}
        waiter = {"action": 0, "status": "ACTIVE"}
        steps.append([waiter, mover] if ply % 2 else [mover, waiter])
    return {"configuration": {"columns": 6, "rows": 4}, "info": {"TeamNames": ["<b>Ann", "Bo"]}, "steps": steps}


@pytest.fixture
def result(oracle_6x4, tmp_path):
    (tmp_path / "won.json").write_text(json.dumps(kaggle_episode([0, 1, 0, 1, 0, 1, 0])))
    (tmp_path / "forfeit.json").write_text(json.dumps(kaggle_episode([0, 9], "INVALID"), indent=1))
    return review([tmp_path / "won.json", tmp_path / "forfeit.json", "33"], oracle=oracle_6x4)


def test_a_won_game_names_the_move_that_lost(result):
    game = result.games[0]
    assert (game.moves, game.winner, game.losing_move) == ("1212121", 1, 6)
    assert [move.verdict for move in game.plies[5:]] == ["blunder", "best"]
    assert game.plies[5].best_columns == [1]


def test_a_forfeit(result):
    game = result.games[1]
    assert (game.moves, game.winner, game.forfeit) == ("1", 1, True)


def test_an_unfinished_game(result):
    assert not result.games[2].finished


def test_players_are_totalled_over_their_games(result):
    assert [(player.name, player.moves) for player in result.players[:2]] == [("<b>Ann", 5), ("Bo", 3)]


def test_the_page_keeps_names_as_text(result, tmp_path):
    result.save_html(tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text()
    assert "&lt;b&gt;Ann" in page
    assert "<b>Ann" not in page


def test_an_episode_on_another_board_names_the_option(tmp_path):
    (tmp_path / "won.json").write_text(json.dumps(kaggle_episode([0])))
    with pytest.raises(InputError, match="--board 6x4"):
        review(tmp_path / "won.json")


def test_the_json_is_its_data(result, tmp_path):
    result.save_json(tmp_path / "review.json")
    assert (tmp_path / "review.json").read_text() == json.dumps(result.data, indent=1) + "\n"


def test_a_save_that_fails_midway_leaves_no_file(result, tmp_path):
    result = msgspec.structs.replace(result, games=[*range(10_000), float("nan")])
    with pytest.raises(ValueError, match="not JSON compliant"):
        result.save_json(tmp_path / "review.json")
    assert not (tmp_path / "review.json").exists()


def test_equal_moves_are_one_object_but_not_in_the_data(oracle_6x4):
    twice = review(["1212121", "1212121"], oracle=oracle_6x4)
    assert twice.games[0].plies[5] is twice.games[1].plies[5]
    twice.data["games"][0]["plies"][5]["best_columns"].clear()
    assert twice.data["games"][1]["plies"][5]["best_columns"] == [1]
