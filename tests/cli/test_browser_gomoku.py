"""The page on a board that is out of reach, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from tests.chromium import PEOPLE

pytestmark = pytest.mark.slow

A_PLAIN_FOUR = "b1a1c1a8d1h8"
"""With e1 to come, which only f1 stops."""


@pytest.fixture(scope="module")
def url(browser, serve):
    return serve("--board", "8x8:5:free", "--max-nodes", "200000")


def test_the_default_opponent_blocks_a_four_and_perfect_is_not_offered(visit):
    page = visit(f"moves={A_PLAIN_FOUR}&hints=off")
    expect(page.locator("#yellow")).to_have_value("mcts:5000+guard=4")
    expect(page.locator("#yellow option[value=perfect]")).to_have_count(0)
    page.click("[data-move=e1]")
    expect(page.locator("#moves")).to_have_value(f"{A_PLAIN_FOUR}e1f1")


def test_an_unsolved_move_is_explained(visit):
    page = visit(f"{PEOPLE}&beliefs=none")
    expect(page.locator(".result").first).to_have_text("\N{EN DASH}")
    expect(page.locator("#unsolved")).to_be_visible()


def test_the_hints_can_be_read_on_a_phone(visit):
    page = visit(f"{PEOPLE}&beliefs=random&moves={A_PLAIN_FOUR}e1g8", viewport={"width": 360, "height": 740})
    best = page.locator(".in-cell div:has(.best)")
    expect(best).to_have_count(1)
    expect(best).to_have_css("font-size", "11px")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
