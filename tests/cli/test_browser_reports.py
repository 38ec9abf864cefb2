"""The pages of reports, and their links to the board, in headless Chromium."""

import shlex

import pytest
from playwright.sync_api import expect

from c4oracle.rl_eval import compare, grade, match, review
from tests.chromium import paste

pytestmark = pytest.mark.slow

AGENT = """
import numpy as np

def agent(boards):
    return {"logits": boards[:, 0], "value": np.tanh(boards[:, 0].sum(axis=1))}
"""


@pytest.fixture
def shown(browser, tmp_path):
    page = browser.new_page()

    def show(result):
        result.save_html(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()


def test_the_printed_command_serves_what_was_graded_on_any_port(shown, serve, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    report = grade(f"{tmp_path / 'mine.py'}:agent", "quick", encoding="canonical:bottom", name="renamed")
    page = shown(report)
    command = shlex.split(page.locator(".lead code").text_content())
    links = [link.get_attribute("href") for link in page.get_by_role("link", name="Open on the board").all()]
    page.goto(serve(*command[2:]))
    for link, worst in zip(links, report.worst, strict=True):
        paste(page, link)
        expect(page.locator("#moves")).to_have_value(worst.moves)
        sure = f"{50 + 50 * abs(worst.value):.0f}% sure" if worst.value else "neither side"
        expect(page.locator("#belief")).to_contain_text(sure)


def test_links_and_their_command_follow_the_port_variable(shown, monkeypatch):
    monkeypatch.setenv("C4ORACLE_PORT", "9001")
    page = shown(grade("centre", "quick"))
    expect(page.locator(".lead code")).to_have_text("c4oracle serve centre --port 9001")
    assert page.get_by_role("link").first.get_attribute("href").startswith("http://127.0.0.1:9001/")


def test_a_move_made_by_chance_has_its_chance_and_the_terms_are_explained(shown):
    page = shown(grade("random", "quick"))
    expect(page.locator("figcaption .bad").first).to_contain_text("% of the time")
    shown(grade("alphazero:2", "quick"))
    for words in ("A ply is", "Regret is", "MSE is", "Lower is better", "A guard is"):
        expect(page.locator("main > .soft").nth(1)).to_contain_text(words)


def test_a_comparison_is_by_rank_with_the_findings_of_each(shown):
    page = shown(compare(["random", "lookahead:4", "centre"], "quick"))
    grades = page.locator("section", has=page.get_by_role("heading", name="Grades", exact=True))
    expect(grades.locator("td:first-child").first).to_have_text("1. lookahead:4")
    expect(page.locator("details", has_text="it keeps the result")).to_have_count(3)


def test_a_forfeit_is_named_and_earns_no_accuracy(shown, tmp_path):
    def stubborn(boards):
        return {"action": [0] * len(boards)}

    def obliging(boards):
        return {"action": (boards[:, 0] == 0).argmax(axis=1)}

    match(stubborn, obliging, 2, openings=0).save_games(tmp_path / "games.csv")
    result = review(tmp_path / "games.csv")
    assert (result.players[0].forfeits, result.players[0].accuracy.estimate) == (2, 0)
    expect(shown(result).locator("h3").first).to_contain_text(
        "At move 7, stubborn forfeited by an illegal move in column 1."
    )
