"""Playing on the page, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from c4oracle.solver import Position
from tests.chromium import PEOPLE, moves_of, paste, query_of
from tests.support import WON_IN_17

pytestmark = pytest.mark.slow

RED_WINS = "1212121"
MACHINES = "red=centre&yellow=mine.py:leftish&hints=off"
LONGER_THAN_A_MOVE = 900  # milliseconds


@pytest.fixture(scope="module")
def url(browser, serve):
    return serve("mine.py:centre", "mine.py:moody", "mine.py:leftish")


def test_the_truth_is_shown_beside_the_agents_beliefs(visit):
    page = visit(PEOPLE)
    expect(page.locator(".result").nth(3)).to_have_text("win in 41")
    expect(page.locator(".result").nth(2)).to_have_text("draw")
    expect(page.locator(".chance").nth(3)).to_have_text("50%")
    expect(page.locator("#belief")).to_have_text("71% sure that red wins")
    expect(page.locator("#truth")).to_have_text("Red wins in 41")


def test_a_whole_game_by_mouse_and_keyboard(visit):
    page = visit(PEOPLE)
    page.click("[data-column='1']")
    expect(page.locator("#belief")).to_have_text("71% sure that yellow wins")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.keyboard.type("12121")
    page.keyboard.press("5")  # the game is over, so it does nothing
    expect(page.locator("#status")).to_have_text("Red wins")
    expect(page.locator(".winning")).to_have_count(4)
    expect(page.locator("#list button").first).to_have_text("1??")
    expect(page.locator("#list button").last).to_have_text("1")
    seven_unbroken_steps = re.compile(r"^M[^M]*h0(H[^M]*?){7}$")
    expect(page.locator("#chart .true")).to_have_attribute("d", seven_unbroken_steps)
    assert moves_of(page) == RED_WINS


def test_moves_can_be_undone_and_redone_until_another_is_played(visit):
    page = visit(f"{PEOPLE}&moves={RED_WINS}")
    page.click("#undo")
    page.keyboard.press("u")
    assert moves_of(page) == "12121"
    assert page.locator("#board .disc").count() == 5
    page.click("#redo")
    page.keyboard.press("7")
    assert moves_of(page) == "1212127"
    assert page.is_disabled("#redo")


def test_the_hints_can_be_hidden(visit):
    page = visit(f"{PEOPLE}&moves={RED_WINS}")
    expect(page.locator("#list button").first).to_have_text("1??")
    page.keyboard.press("h")
    expect(page.locator("#columns")).to_be_hidden()
    expect(page.locator("#list .blunder")).to_have_count(0)


def test_a_machine_answers_and_undo_takes_both_moves_back(visit):
    page = visit("moves=1212&yellow=lookahead:2")
    page.keyboard.press("1")
    expect(page.locator("#moves")).to_have_value("121211")
    page.click("#undo")
    assert moves_of(page) == "1212"


def test_two_machines_play_to_the_end(visit):
    page = visit(f"{PEOPLE}&moves={WON_IN_17}")
    page.select_option("#yellow", "alphazero:1")
    page.fill("#yellow-skill", "4")
    with page.expect_request(re.compile("agent=alphazero%3A1.*temperature=1$")):
        page.select_option("#red", "perfect")
    expect(page.locator("#status")).to_have_text("Red (perfect) wins")
    assert Position.from_moves(moves_of(page)).winner == 1


def test_without_autoplay_a_machine_waits(visit):
    page = visit()
    page.uncheck("#yellow-autoplay")
    page.click("[data-column='1']")
    expect(page.locator("#status")).to_have_text("Yellow (mine.py:centre) to move")
    page.click("#step")
    expect(page.locator("#moves")).to_have_value("14")


def test_a_shared_url_shows_the_same_position(visit):
    page = visit("yellow=perfect")
    paste(page, "4, 4 5")
    other = visit(query_of(page))
    expect(other.locator("#status")).to_have_text("Yellow (perfect) to move")
    expect(other.locator("#truth")).to_have_text(re.compile("Yellow wins in"))
    assert moves_of(other) == "445"
    assert other.locator("#board .disc").count() == 3


@pytest.mark.parametrize(
    ("moves", "reason"), [("448", "Move 3 is “8”"), ("1111111", "which is full"), ("12121213", "end of the game")]
)
def test_a_bad_move_string_is_explained_and_changes_nothing(visit, moves, reason):
    page = visit(f"{PEOPLE}&moves=44")
    paste(page, moves)
    expect(page.locator("#paste-problem")).to_contain_text(reason)
    assert moves_of(page) == "44"


def test_a_bad_url_is_explained_and_gives_a_new_game(visit):
    page = visit("moves=<img>&red=absent.py:f")
    expect(page.locator("#paste-problem")).to_contain_text("Move 1 is “<”")
    expect(page.locator("#status")).to_have_text("Red to move")


def test_a_late_answer_never_lands_on_a_newer_position(visit):
    page = visit("yellow=mine.py:moody&hints=off")
    with page.expect_request(re.compile("api/move")):
        page.keyboard.press("4")
    paste(page, "1122113")
    page.wait_for_timeout(2500)  # milliseconds: longer than the agent takes over its first move
    assert moves_of(page) == "1122113"


def test_an_agents_error_is_shown_as_text(visit):
    page = visit("yellow=mine.py:moody&moves=1234&hints=off")
    page.keyboard.press("5")
    expect(page.locator("#problem")).to_contain_text("<b>five</b>")


def test_the_board_fits_a_phone_and_takes_taps(visit):
    page = visit(f"{PEOPLE}&moves={WON_IN_17}", viewport={"width": 340, "height": 640}, has_touch=True, is_mobile=True)
    page.tap("[data-column='4']")
    assert moves_of(page) == f"{WON_IN_17}4"
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("[data-column='4']").bounding_box()["width"] >= 40


def test_the_url_keeps_skill_autoplay_and_both_watched_agents(visit):
    page = visit("yellow=perfect")
    page.fill("#yellow-skill", "6")
    page.uncheck("#yellow-autoplay")
    page.select_option("#compared", "lookahead:2")
    other = visit(query_of(page))
    expect(other.get_by_role("slider", name="Skill of yellow")).to_have_attribute("aria-valuetext", "temperature 0.5")
    expect(other.locator("#yellow-autoplay")).not_to_be_checked()
    expect(other.locator("#compared")).to_have_value("lookahead:2")


def test_an_unknown_agent_is_named_and_no_other_takes_its_place(visit):
    page = visit("yellow=<b>gone</b>&beliefs=lost.onnx")
    expect(page.locator("#notice")).to_contain_text("no agent “<b>gone</b>”, so a person plays yellow")
    expect(page.locator("#notice")).to_contain_text("no agent “lost.onnx”")
    expect(page.locator("#yellow")).to_have_value("")
    expect(page.locator("#belief")).to_be_hidden()


def test_a_link_for_another_board_is_not_played_on_this_one(visit):
    page = visit("board=5x4&moves=33")
    expect(page.locator("#paste-problem")).to_contain_text("for the board 5x4")
    expect(page.locator("#board .disc")).to_have_count(0)
    assert query_of(page) == "board=5x4&moves=33"
    page.keyboard.press("4")
    page.go_back()
    assert query_of(page) == "board=5x4&moves=33"


def test_typing_an_agents_name_in_a_menu_plays_nothing_until_one_leaves_it(visit):
    page = visit(f"{PEOPLE}&moves=445&hints=off")
    page.focus("#yellow")
    page.keyboard.type("alphazero:2")
    assert page.text_content("#status") == "Yellow (alphazero:2) to move"
    assert moves_of(page) == "445"
    page.keyboard.press("Tab")
    expect(page.locator("#list li")).to_have_count(4)


def test_after_choosing_a_player_the_keys_play(visit):
    page = visit(PEOPLE)
    page.focus("#yellow")
    page.select_option("#yellow", "centre")
    for key in ("ArrowDown", "ArrowRight", "1"):
        page.keyboard.press(key)
    expect(page.locator("#moves")).to_have_value("14")
    expect(page.locator("#yellow")).to_have_value("centre")


def test_a_menu_can_still_be_worked_by_keys_alone(visit):
    page = visit(f"{PEOPLE}&hints=off")
    page.focus("#yellow")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#moves")).to_have_value("41")
    expect(page.locator("#yellow")).to_have_value("mine.py:leftish")


def test_two_machines_can_be_paused_stepped_and_resumed(visit):
    page = visit(MACHINES)
    page.get_by_role("button", name="Pause").click()
    paused_at = len(moves_of(page))
    page.fill("#yellow-skill", "9")
    page.click("#step")
    expect(page.locator("#list li")).to_have_count(paused_at + 1)
    page.wait_for_timeout(LONGER_THAN_A_MOVE)
    assert len(moves_of(page)) == paused_at + 1
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#status")).to_have_text("Red (centre) wins")


def test_autoplay_leaves_what_one_is_typing(visit):
    page = visit(MACHINES)
    page.fill("#moves", "77")
    expect(page.locator("#status")).to_contain_text("wins")
    expect(page.locator("#moves")).to_have_value("77")


def test_the_skill_slider_starts_no_machine(visit):
    page = visit("moves=4&yellow=perfect&hints=off")
    page.fill("#yellow-skill", "3")
    assert page.text_content("#status") == "Yellow (perfect) to move"


def test_it_says_when_a_click_plays_the_machines_stone(visit):
    page = visit("moves=4&yellow=perfect")
    expect(page.locator("#remark")).to_have_text("A click on the board now plays yellow's stone, in place of perfect.")
    page.click("[data-column='1']")
    expect(page.locator("#remark")).to_have_text("You played yellow's stone, in place of perfect.")


def test_it_says_when_an_agent_breaks_a_tie_at_random(visit):
    page = visit("moves=4455&red=perfect&beliefs=perfect")
    expect(page.locator("#belief-note")).to_have_text("perfect breaks a tie at random, between 3 and 6.")
    page.click("#step")
    expect(page.locator("#remark")).to_contain_text("Move 5: perfect breaks a tie at random")


def test_it_says_when_an_agents_choice_is_illegal(visit):
    page = visit("moves=777777111111&red=mine.py:moody&beliefs=mine.py:leftish")
    expect(page.locator("#belief-note")).to_contain_text("first choice is illegal: 1, which is full")
    expect(page.locator(".chance").first).to_have_text("illegal")
    page.click("#step")
    expect(page.locator("#problem")).to_have_text("mine.py:moody chooses an illegal move: 7, which is full.")


def test_an_error_in_place_of_a_belief_looks_like_one(visit):
    page = visit(PEOPLE)
    page.route(re.compile("moody&moves=1?2?3?4?&"), lambda route: route.abort())  # it hangs on some of those
    paste(page, "12345")
    page.select_option("#watched", "mine.py:moody")
    expect(page.locator("#belief.problem[role=alert]")).to_contain_text(re.compile("^Error: .*<b>five</b>", re.S))


def test_on_a_phone_the_board_stays_put_and_plies_are_explained(visit):
    page = visit("yellow=alphazero:4%2Bsimulations=200", viewport={"width": 360, "height": 740})
    before = page.locator("#board").bounding_box()
    page.keyboard.press("4")
    assert "is thinking" in page.text_content("#status")
    assert page.locator("#board").bounding_box() == before
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.get_by_text("“in 17” is of plies")).to_be_visible()


def test_with_the_hints_off_no_move_is_named(visit):
    page = visit("moves=444441&red=perfect&yellow=person&beliefs=perfect")
    expect(page.locator("#belief-note")).to_contain_text("between")
    page.keyboard.press("h")
    page.click("#step")
    expect(page.locator("#remark")).to_have_text("Move 7: perfect breaks a tie at random.")
    assert not re.search("between|Better|win in", page.text_content("main"))


def test_it_says_that_a_search_plays_by_chance(visit):
    page = visit("yellow=mcts:200&beliefs=mcts:200&red=centre&red_autoplay=off")
    expect(page.locator("#belief-note")).to_contain_text("mcts:200 plays by chance")
    expect(page.locator(".skill .soft")).to_have_text(["its best", "its best, and it plays by chance"])


def test_after_a_reload_undo_still_takes_both_moves_back(visit):
    page = visit("yellow=centre&hints=off")
    page.keyboard.press("1")
    expect(page.locator("#moves")).to_have_value("14")
    page.reload()
    page.click("#undo")
    expect(page.locator("#status")).to_have_text("Red to move")


@pytest.mark.parametrize("how", ["menu", "button"])
def test_a_person_can_play_second(visit, how):
    page = visit("hints=off")
    if how == "menu":
        page.select_option("#red", "perfect")
    else:
        page.get_by_role("button", name="Swap sides").click()
    expect(page.locator("#status")).to_have_text("Yellow to move")
    page.wait_for_timeout(LONGER_THAN_A_MOVE)
    assert moves_of(page) == "4"
