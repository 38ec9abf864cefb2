"""Studying a game on the page, in headless Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from c4oracle.rl_eval import exploit, grade
from c4oracle.rl_eval.render.links import lost_game_link, worst_position_link
from c4oracle.solver import Position
from tests.chromium import PEOPLE, moves_of, paste, query_of

pytestmark = pytest.mark.slow

GAME = "56545554344322736"
"""Its blunders are moves 1 to 4, 9 and 16. The last is 3, where only 6 wins."""
SAVED_GAME = "1212131"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    exploits = exploit("centre", seat="second", lines=1)
    report = grade("centre", "quick")
    exploits.save_json(folder / "exploits.json")
    report.save_json(folder / "report.json")
    rows = [f"{SAVED_GAME},<i>Ann</i>,Bo,2,false,", "444444,Cy,Di,0,true,4"]
    (folder / "games.csv").write_text("\n".join(["moves,first,second,opening_plies,forfeit,illegal_column", *rows]))
    return folder, exploits, report


@pytest.fixture(scope="module")
def url(browser, serve, results):
    return serve(*(f"--study={results[0] / name}" for name in ("exploits.json", "report.json", "games.csv")))


@pytest.fixture
def page(visit):
    """With GAME on the board, and all its moves analysed."""
    opened = visit(f"moves={GAME}&yellow=centre&beliefs=none")
    expect(opened.locator("#losing")).to_be_visible()
    expect(opened.locator("#list .pending")).to_have_count(0)
    return opened


def move_button(page, number):
    return page.locator("#list button").nth(number - 1)


def marked_columns(page, mark):
    return [int(button.get_attribute("data-column")) for button in page.locator(f"[data-mark={mark}]").all()]


@pytest.mark.parametrize("width", [1280, 360])
def test_a_mistake_shows_what_should_have_been_played(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.locator("#list button", has_text="3??").last.click()
    assert moves_of(page) == GAME[:15]
    assert marked_columns(page, "played") == [3]
    assert marked_columns(page, "better") == [6]
    expect(page.locator("#comment")).to_contain_text("yellow played 3, a loss in 2. Better was 6, a win in 23.")
    expect(page.locator("#comment")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#board")).to_be_in_viewport(ratio=0.99)


def test_a_best_move_shows_the_position_after_it(page):
    move_button(page, 6).click()
    assert moves_of(page) == GAME[:6]
    assert marked_columns(page, "played") == []


def test_the_moves_are_numbered_and_the_losing_one_stands_out(page):
    expect(page.locator("#list li:has(.losing)")).to_have_text("16.3??")
    expect(page.locator("#losing")).to_have_text("Move 16 lost the game for yellow.")
    page.click("#losing")
    assert moves_of(page) == GAME[:15]


def test_one_can_step_between_the_mistakes(page):
    visited = []
    for _ in range(6):
        page.get_by_role("button", name="Previous mistake").click()
        visited.append(len(moves_of(page)) + 1)
    assert visited == [16, 9, 4, 3, 2, 1]
    assert page.is_disabled("#previous-mistake")
    expect(page.locator("#board")).to_be_focused()
    page.keyboard.type("nnnn")
    assert moves_of(page) == GAME[:8]


def test_a_click_on_the_chart_goes_there(page):
    page.locator("#chart circle").last.click()
    assert moves_of(page) == GAME[:15]
    page.locator("#chart text", has_text="5").first.click()
    assert moves_of(page) == GAME[:5]


def test_a_move_with_no_analysis_does_not_look_like_a_best_one(visit):
    page = visit(f"{PEOPLE}&beliefs=none")
    waiting = []
    page.route(re.compile(f"analysis.moves={GAME[:15]}$"), lambda route: waiting.append(route))
    page.route(re.compile(f"analysis.moves={GAME[:6]}$"), lambda route: route.fulfill(json={"error": "too slow"}))
    paste(page, GAME)
    expect(move_button(page, 7)).to_have_text("5⚠")
    expect(move_button(page, 7)).to_have_accessible_name(re.compile("not analysed: too slow"))
    expect(move_button(page, 16)).to_have_text("3…")
    expect(page.locator("#losing")).to_be_hidden()  # move 4 was yellow's last known blunder, but it did not lose

    move_button(page, 16).click()
    waiting[-1].continue_()
    expect(page.locator("#comment")).to_contain_text("Better was 6")


def test_a_trial_move_starts_a_variation_with_a_way_back(page, visit):
    move_button(page, 16).click()
    page.keyboard.press("6")
    expect(page.locator("#branch")).to_have_text("A variation from move 16.")
    page.keyboard.type("u1")
    expect(page.locator("#lines button")).to_have_text(["The game", "From move 16: 6", "From move 16: 1"])

    reloaded = visit(query_of(page))
    assert moves_of(reloaded) == GAME[:15] + "1"
    expect(reloaded.locator("#lines button")).to_have_count(3)
    reloaded.get_by_role("button", name="Back to the game").click()
    assert f"moves={GAME[:15]}&" in query_of(reloaded)
    assert f"undone={GAME[15:]}&" in query_of(reloaded)


def test_a_machines_move_starts_a_variation_too(page):
    move_button(page, 16).click()
    page.get_by_role("button", name="Let yellow move").click()
    expect(page.locator("#lines button")).to_have_text(["The game", "From move 16: 4"])
    page.click("#promote")
    expect(page.locator("#lines button")).to_have_text(["The game", "From move 16: 36"])


def test_load_refuses_an_empty_box(page):
    paste(page, "")
    expect(page.locator("#paste-problem")).to_contain_text("no moves to load")
    expect(page.locator("#list li")).to_have_count(len(GAME))


def test_enter_after_new_game_starts_no_other(visit):
    page = visit(f"{PEOPLE}&moves=44")
    page.click("#new")
    page.keyboard.type("12")
    page.keyboard.press("Enter")
    assert moves_of(page) == "12"


def test_back_undoes_load_and_new_game(page):
    paste(page, GAME[:4])
    page.go_back()
    expect(page.locator("#moves")).to_have_value(GAME)
    paste(page, "44")
    page.click("#new")
    page.go_back()
    expect(page.locator("#moves")).to_have_value("44")
    page.go_back()
    expect(page.locator("#moves")).to_have_value(GAME)
    page.go_forward()
    expect(page.locator("#board .disc")).to_have_count(2)


def test_two_agents_beliefs_are_drawn_together(visit):
    page = visit(f"{PEOPLE}&moves=4455&beliefs=random")
    page.select_option("#compared", "perfect")
    expect(page.locator("#belief")).to_have_text("Sees neither side ahead")
    expect(page.locator("#other-belief")).to_have_text("100% sure that red wins")
    expect(page.locator("#columns div").nth(2).locator(".chance")).to_have_text(["14%", "50%"])
    five_points = re.compile(r"^M[^L]*(L[^L]*){4}$")
    expect(page.locator("#chart .believed")).to_have_attribute("d", five_points)
    expect(page.locator("#chart .other")).to_have_attribute("d", five_points)
    expect(page.locator("#legend .key")).to_have_text(["truth", "random", "perfect"])


def test_an_exploits_game_opens_at_its_losing_move(visit, results):
    (lost,) = results[1].lines
    page = visit()
    expect(page.locator("#comment")).to_contain_text("Better")  # its first mistake
    page.select_option("#studies", index=2)
    expect(page.locator("#comment")).to_contain_text(re.compile(f"Move {lost.losing_move}: .* Better"))
    assert marked_columns(page, "better") == lost.best_columns
    expect(page.locator("#watched")).to_have_value("centre")


def test_a_line_of_exploits_text_can_be_pasted(visit):
    page = visit(PEOPLE)
    paste(page, "12121[3]1")
    expect(page.locator("#comment")).to_contain_text("Move 6: yellow played 3")


def test_a_reports_worst_position_opens_with_the_agents_move(visit, results):
    worst = results[2].worst[0]
    page = visit(PEOPLE)
    page.select_option("#studies", index=3)
    expect(page.locator("#comment")).to_contain_text(f"played {worst.column}, a {worst.column_result}")
    assert moves_of(page) == worst.moves
    expect(page.locator("#list button").last).to_have_attribute("aria-current", "true")
    paste(page, "7")
    expect(page.locator("#studies")).to_have_value("")


def test_a_saved_game_opens_and_nobody_is_blamed_for_its_opening(visit):
    page = visit(PEOPLE)
    page.select_option("#studies", label="Game 1: <i>Ann</i> against Bo")
    expect(page.locator("#losing")).to_have_text("Move 6 lost the game for yellow.")
    expect(page.locator("#list .opening")).to_have_text(["1", "2"])


def test_the_links_of_exploit_and_of_a_report_open_before_the_mistake(visit, results):
    _, exploits, report = results
    for link in (lost_game_link(exploits, exploits.lines[0]), worst_position_link(report, report.worst[0])):
        page = visit(urlsplit(link).query)
        expect(page.locator("#comment")).to_contain_text("Better was")
        expect(page.locator("#watched")).to_have_value("centre")


def test_load_gives_exactly_the_game_that_was_pasted(page):
    paste(page, GAME[:9])
    expect(page.locator("#list li")).to_have_count(9)
    page.select_option("#yellow", "")
    page.keyboard.type("12")
    expect(page.locator("#lines button")).to_have_text(["The game", "From move 10: 12"])
    paste(page, GAME[:9])
    expect(page.locator("#list li")).to_have_count(9)
    expect(page.locator("#lines button")).to_have_count(0)


def test_a_pasted_game_is_won_by_no_agent(visit):
    page = visit("yellow=centre")
    paste(page, "12121232")
    expect(page.locator("#status")).to_have_text("Yellow wins")


def test_a_comment_is_on_the_move_that_was_clicked(page):
    move_button(page, 7).click()  # the next one falls short
    expect(page.locator("#comment")).to_contain_text("Move 7: red played 5, a best move.")
    assert marked_columns(page, "played") == []
    move_button(page, 16).click()
    expect(page.locator("#comment")).to_have_text(re.compile(r"^The losing move\. Move 16: .* a win in 23\.$"))


def test_back_undoes_the_first_load_and_a_load_after_new_game(visit):
    page = visit(PEOPLE)
    paste(page, "44")
    page.go_back()
    expect(page.locator("#moves")).to_have_value("")
    page.go_forward()
    page.click("#new")
    paste(page, "11")
    for moves in ("", "44"):
        page.go_back()
        expect(page.locator("#moves")).to_have_value(moves)


def test_a_study_and_its_players_outlast_a_reload_and_back(visit):
    page = visit(PEOPLE)
    page.select_option("#studies", label="Game 1: <i>Ann</i> against Bo")
    chosen = page.input_value("#studies")
    page.reload()
    expect(page.locator("#status")).to_have_text("Red (<i>Ann</i>) wins")
    page.select_option("#studies", index=1)
    page.go_back()
    expect(page.locator("#status")).to_have_text("Red (<i>Ann</i>) wins")
    expect(page.locator("#studies")).to_have_value(chosen)


def test_a_forfeited_game_has_ended(visit):
    page = visit(PEOPLE)
    page.select_option("#studies", label="Game 2: Cy against Di")
    expect(page.locator("#status")).to_have_text("Yellow (Di) wins by forfeit")
    expect(page.locator("#problem")).to_have_text("Move 7: red forfeited by an illegal move in column 4.")


def test_after_load_the_losing_move_is_in_sight_on_a_laptop(visit):
    page = visit("yellow=centre&compare=random", viewport={"width": 1366, "height": 650})
    paste(page, GAME)
    expect(page.locator("#losing")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#rows .share")).to_have_text(["% by reference", "% by random"])


@pytest.mark.parametrize(
    "text",
    ["4;4;5", "[4, 4, 5]", "('4', '4', '5')", '"445"', "dde", "D D E", "[4]", "https://solver.example/?pos=445#top"],
)
def test_the_moves_box_reads_what_the_command_line_does(visit, text):
    page = visit(f"{PEOPLE}&hints=off")
    paste(page, text)
    assert "".join(page.locator("#list button").all_text_contents()) == Position.from_moves(text).to_moves()


def test_the_moves_box_refuses_moves_that_are_partly_apart(visit):
    page = visit(f"{PEOPLE}&hints=off")
    paste(page, "4453 2")
    expect(page.locator("#paste-problem")).to_contain_text("Move 1 is “4453”")
