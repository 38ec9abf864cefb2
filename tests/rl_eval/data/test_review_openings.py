"""A review blames nobody for the moves of a random opening."""

import json

import pytest

from c4oracle.rl_eval import match, review
from c4oracle.solver import InputError

GAME = "1212121"


@pytest.fixture
def review_text(oracle_6x4, tmp_path):
    def reviewed(text, **options):
        (tmp_path / "games.csv").write_text(text)
        return review(tmp_path / "games.csv", oracle=oracle_6x4, **options)

    return reviewed


def first_blunder_ply(game, name):
    seat = [game["first"], game["second"]].index(name)
    return next((move["number"] - 1 for move in game["plies"][seat::2] if move["verdict"] == "blunder"), None)


@pytest.mark.slow
def test_review_and_match_agree(run, tmp_path):
    games = tmp_path / "g.csv"
    options = ["--games", 20, "--openings", 2, "--save", games, "--json", "-"]
    played = json.loads(run("match", "alphazero:2", "lookahead:2", *options).stdout)
    reviewed = json.loads(run("review", games, "--json", "-").stdout)
    for side in "ab":
        plies = [first_blunder_ply(game, played[side]) for game in reviewed["games"]]
        assert plies == [record[f"first_blunder_{side}"] for record in played["records"]]
        assert len(plies) - plies.count(None) == played["sides"][side]["first_blunder_ply"]["n"]
    assert reviewed["players"][0]["accuracy"]["estimate"] == pytest.approx(0.89, abs=0.005)
    assert {game["losing_move"] for game in reviewed["games"]}.isdisjoint({1, 2})


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "npz", "parquet", "json"])
def test_every_format_records_the_opening(extension, oracle_4x4, tmp_path):
    played = match("random", "centre", 4, openings=3, analyse=False, oracle=oracle_4x4)
    path = tmp_path / f"games.{extension}"
    (played.save_json if extension == "json" else played.save_games)(path)
    assert [game.opening_plies for game in review(path, oracle=oracle_4x4).games] == [3] * 4


def test_opening_moves_are_in_no_count(oracle_6x4):
    result = review(GAME, openings=5, oracle=oracle_6x4)
    assert [move.verdict for move in result.games[0].plies] == [*["opening"] * 5, "blunder", "best"]
    assert [(player.moves, player.accuracy.estimate) for player in result.players] == [(1, 1), (1, 0)]
    assert "(1) (2) (1) (2) (1) 2?? 1" in str(result)
    assert "(2)" in result._repr_html_()


def test_an_opening_that_decided_the_game_is_named(oracle_6x4):
    game = review(GAME, openings=6, oracle=oracle_6x4).games[0]
    assert game.losing_move is None
    assert "The opening decided it" in game.summary


def test_a_game_may_be_all_opening(oracle_6x4, tmp_path):
    result = review("12", openings=4, oracle=oracle_6x4)
    result.save_html(tmp_path / "review.html")
    assert result.games[0].opening_plies == 2
    assert [player.accuracy for player in result.players] == [None, None]


def test_the_option_is_for_games_that_state_no_opening(review_text):
    result = review_text(f"moves,opening_plies\n{GAME},0\n{GAME},\n{GAME},3.0\n", openings=2)
    assert [game.opening_plies for game in result.games] == [0, 2, 3]


def test_the_command_takes_the_option(run):
    assert "(1) (2) 1" in run("review", GAME, "--openings", 2, "--board", "6x4").stdout
    assert "length of the openings" in run("review", GAME, "--openings", -1, status=2).output


def test_a_column_named_opening_is_not_read(review_text):
    assert [game.opening_plies for game in review_text(f"moves,opening\n{GAME},Edge\n{GAME},2\n").games] == [0, 0]


def test_a_log_may_state_the_opening_once(review_text):
    result = review_text("game,ply,column,opening_plies\na,1,3,2\na,2,4,\na,3,6,\n")
    assert [(game.moves, game.opening_plies) for game in result.games] == [("346", 2)]


@pytest.mark.parametrize("value", ["-1", "1.5", "8", "two", "True", "inf"])
def test_a_bad_opening_is_refused(review_text, value):
    message = f"games.csv, game 2: the opening_plies must be a whole number from 0 to 7, not '{value}'"
    with pytest.raises(InputError, match=message):
        review_text(f"moves,opening_plies\n{GAME},2\n{GAME},{value}\n")
