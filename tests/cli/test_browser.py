"""The page, in headless Chromium."""

import re
import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from c4oracle.solver import Position
from tests.support import WON_IN_17

pytestmark = pytest.mark.slow

PEOPLE = "red=person&yellow=person"
RED_WINS = "1212121"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    paths = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    installed = [path for path in paths if path]
    if not installed:
        pytest.skip("no Chromium was found")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed[0])


@pytest.fixture(scope="module")
def url(browser, serve):
    return serve("mine.py:centre", "mine.py:moody")


@pytest.fixture
def visit(browser, url):
    """Opens the page. It may raise no error, and load nothing from elsewhere."""
    pages = []
    errors = []
    requested = []

    def open_page(query="", **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{url}?{query}")
        expect(page.locator("#status")).not_to_be_empty()
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
    assert [address for address in requested if not address.startswith(url)] == []


def query_of(page):
    return urlsplit(page.evaluate("location.href")).query


def moves_of(page):
    """The moves in its URL."""
    return dict(parse_qsl(query_of(page))).get("moves", "")


def paste(page, moves):
    page.fill("#moves", moves)
    page.press("#moves", "Enter")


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
