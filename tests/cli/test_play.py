"""`play`."""

import pytest

from tests.support import WON_IN_17

FIRST_WINS_IN_COLUMN_1 = "121212"


@pytest.fixture
def play(run):
    """What is printed when a person types some commands, starting from some moves."""

    def transcript(moves, commands, *options):
        typed = "".join(f"{command}\n" for command in commands)
        return run("play", "--moves", moves, *options, input=typed).stdout

    return transcript


def test_the_opening_cannot_be_undone(play):
    assert "nothing to undo" in play(WON_IN_17, ["u"])


def test_a_move_that_cannot_be_played_is_explained(play):
    text = play("444444", ["9", "4"])
    assert "'9' is not a column" in text
    assert "Column 4 is full" in text


def test_a_hint_shows_the_results(play):
    assert "win in 17" not in play(WON_IN_17, [])
    assert "win in 17" in play(WON_IN_17, ["h"])
    assert "win in 17" in play(WON_IN_17, [], "--hints")


def test_undo_takes_back_the_move_and_the_reply(play):
    text = play(WON_IN_17, ["1", "u", "q"])
    assert "perfect plays" in text
    assert text.endswith(f"Moves: {WON_IN_17}\n")


def test_the_opponent_can_win(play):
    assert "You lose. Moves: 1212121" in play(FIRST_WINS_IN_COLUMN_1, [], "--second")


def test_the_person_can_win(play):
    assert "You win." in play(FIRST_WINS_IN_COLUMN_1, ["1"])


def test_a_finished_game_can_be_undone(play):
    assert play(FIRST_WINS_IN_COLUMN_1, ["1", "u", "q"]).endswith(f"Moves: {FIRST_WINS_IN_COLUMN_1}\n")


def test_an_illegal_move_forfeits(play, tmp_path):
    agent = tmp_path / "stubborn.py"
    agent.write_text("def centre(boards):\n    return {'action': [3] * len(boards)}\n")
    text = play("444444", ["1", "1"], "--opponent", f"{agent}:centre")
    assert text.endswith("forfeits. You win. Moves: 4444441\n")
