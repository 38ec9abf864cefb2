"""A game that is played again and again is still one game."""

import json

import pytest

from c4oracle.rl_eval import grade, ladder, match, review


def leftmost(boards):
    return {"action": (boards[:, 0] == 0).argmax(axis=1)}


def estimates_of(result):
    kept = [(each.won_starts_kept, each.drawn_starts_kept, each.first_blunder_ply) for each in result.sides.values()]
    return [result.score, result.length, result.rates, kept]


def test_deterministic_agents_play_varied_games_by_default(oracle_6x4):
    result = match(leftmost, "centre", oracle=oracle_6x4)
    assert result.openings == 4
    assert result.distinct_games > 90
    assert all(a.moves[:4] == b.moves[:4] for a, b in zip(result.records[::2], result.records[1::2], strict=True))


def test_the_command_varies_them_too(run):
    result = json.loads(run("match", "centre", "centre", "--board", "tictactoe", "--json", "-").stdout)
    assert result["openings"] == 2
    assert result["score"]["n"] == result["distinct_games"] > 2


@pytest.mark.parametrize("opponent", ["centre", "perfect:ties=centre"])
def test_two_games_played_fifty_times_tell_as_much_as_two(oracle_4x4, opponent):
    twice, often = (match(leftmost, opponent, games, openings=0, oracle=oracle_4x4) for games in (2, 100))
    assert estimates_of(often) == estimates_of(twice)
    assert "Identical games count once in the intervals, which leaves 2." in str(often)


def test_the_count_of_blunders_is_of_all_games(oracle_6x4):
    result = match(leftmost, "perfect:ties=centre", 10, first="b", openings=0, oracle=oracle_6x4)
    assert result.sides["a"].games_with_a_blunder == 10


@pytest.mark.slow
def test_a_ladder_counts_a_repeated_game_once(oracle_4x4):
    result = ladder(leftmost, 400, oracle=oracle_4x4)
    assert result.rungs[-1].score.n < 400
    assert result.elo.n == sum(rung.score.n for rung in result.rungs)


def test_a_review_counts_a_repeated_game_once(oracle_6x4):
    once, often = (review(["1212121"] * count, oracle=oracle_6x4).players[0] for count in (1, 50))
    assert often.games == 50
    assert often.accuracy == once.accuracy


def test_a_suite_of_two_positions_over_and_over_decides_little(oracle_6x4):
    rate = grade(leftmost, ["121212", "212121"] * 200, oracle=oracle_6x4).metrics["perfect_move_rate"]
    assert rate.estimate == 0.5
    assert rate.high - rate.low > 0.8
