"""Links to the browser board."""

from html import escape
from urllib.parse import parse_qsl, urlsplit

from msgspec.structs import replace

from c4oracle.rl_eval import exploit, review
from c4oracle.rl_eval.render.links import board_link, lost_game_link, reviewed_game_link, serve_command
from tests.free_game import TicTacToeTruth

PEOPLE = {"red": "person", "yellow": "person"}


def query_of(link):
    return dict(parse_qsl(urlsplit(link).query, keep_blank_values=True))


def test_empty_parts_are_left_out():
    assert board_link("7x6", "") == "http://127.0.0.1:8044/?board=7x6&red=person&yellow=person&loaded=1"


def test_any_name_survives():
    name = 'a b&moves=1#"é+guard=2'
    assert query_of(board_link("7x6", "4", beliefs=name))["beliefs"] == name


def test_the_standard_board_needs_no_option():
    assert serve_command("7x6", "centre") == "c4oracle serve centre"


def test_each_lost_game_is_linked_before_its_losing_move(oracle_4x4):
    found = exploit("centre", lines=1, oracle=oracle_4x4)
    assert len(found.lines) == 2
    for game in found.lines:
        link = lost_game_link(found, game)
        query = query_of(link)
        assert query.get("moves", "") + query["undone"] == game.moves
        assert len(query.get("moves", "")) == game.losing_move - 1
        assert link in str(found)
        assert escape(link) in found._repr_html_()
    assert str(found).count("c4oracle serve centre --board 4x4") == 1
    assert found._repr_html_().count("c4oracle serve centre --board 4x4") == 1
    assert "serve" not in str(replace(found, lines=[], seats={}))


def test_a_game_that_the_board_does_not_know_has_no_link():
    found = exploit("random", seat="second", lines=1, oracle=TicTacToeTruth())
    assert str(found).splitlines()[-1:] == [f"  {game.moves}  move {game.losing_move} loses" for game in found.lines]
    assert "http" not in str(found)


def test_a_game_with_no_losing_move_is_linked_at_its_end(oracle_6x4):
    game = review("123", openings=1, oracle=oracle_6x4).games[0]
    query = query_of(reviewed_game_link("6x4", game, None))
    assert query == {"board": "6x4", "moves": "123", "loaded": "1", "opening": "1", **PEOPLE}


def test_a_seat_is_not_taken_for_an_agent(oracle_6x4):
    game = review("1212121", oracle=oracle_6x4).games[0]
    assert "beliefs" not in query_of(reviewed_game_link("6x4", game, 6))
