"""The report pages and the notebook displays, in headless Chromium."""

import base64
import io
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest

from c4oracle import rl_eval
from c4oracle.rl_eval.core.results import as_page

pytestmark = pytest.mark.slow

PHONE = 360
LONG_NAME = "runs/" + "long" * 20
PAGES = ["grade", "comparison", "review"]
SVG = "{http://www.w3.org/2000/svg}"

CELLS_OUT_OF_SIGHT = """() => [...document.querySelectorAll("td")].filter(cell => {
    const box = cell.getBoundingClientRect();
    return box.left < 0 || box.right > innerWidth || cell.scrollWidth > cell.clientWidth + 1;
}).map(cell => cell.textContent)"""
SCROLLS_SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll("div, section")].some(
    element => element.scrollWidth > element.clientWidth + 1
)"""
STONE_COLOURS = "moves => moves.map(move => getComputedStyle(move, '::before').backgroundColor)"


@pytest.fixture(scope="module")
def results(oracle_6x4, tmp_path_factory):
    agents = [rl_eval.load_agent("centre", name=LONG_NAME), "lookahead:2"]
    comparison = rl_eval.compare(agents, rl_eval.load_suite("quick")[::2])
    games = tmp_path_factory.mktemp("pages") / "games.csv"
    games.write_text(f"moves,first,second,opening_plies\n1212121,{LONG_NAME},centre,2\n")
    return {
        "grade": comparison.reports[-1],
        "comparison": comparison,
        "review": rl_eval.review(games, oracle=oracle_6x4),
        "match": rl_eval.match("random", "centre", 4, analyse=False, oracle=oracle_6x4),
    }


@pytest.fixture(scope="module")
def show(browser, results):
    """Shows a result's page, or its notebook display, in the one tab."""
    page = browser.new_page()
    pages = {kind: as_page(results[kind]) for kind in PAGES}

    def shown(kind, width=1100, theme="light", notebook=False):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        page.set_content(f"<!doctype html>{results[kind]._repr_html_()}" if notebook else pages[kind])
        return page

    yield shown
    page.close()


def plots_of(page):
    sources = page.locator(".plots img").evaluate_all("images => images.map(image => image.src)")
    return [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in sources]


def texts_in(plot, group):
    return [text.text for text in plot.findall(f".//{SVG}g[@id='{group}']//{SVG}text")]


def brightness(element):
    """Of each pixel, from 0 to 1."""
    return matplotlib.image.imread(io.BytesIO(element.screenshot()))[..., :3].mean(axis=2)


def queries_of(links):
    return [dict(parse_qsl(urlsplit(link.get_attribute("href")).query)) for link in links.all()]


@pytest.mark.parametrize("width", [PHONE, 1001])
@pytest.mark.parametrize("kind", PAGES)
def test_no_figure_of_a_page_is_out_of_sight(show, kind, width):
    page = show(kind, width)
    assert page.evaluate(CELLS_OUT_OF_SIGHT) == []
    assert not page.evaluate(SCROLLS_SIDEWAYS)


@pytest.mark.parametrize("kind", [*PAGES, "match"])
def test_no_figure_of_a_notebook_is_out_of_sight(show, kind):
    page = show(kind, PHONE, notebook=True)
    assert page.evaluate(CELLS_OUT_OF_SIGHT) == []
    assert not page.evaluate(SCROLLS_SIDEWAYS)


def test_on_a_phone_an_estimate_has_its_label_and_its_interval(show, results):
    cell = show("review", PHONE).locator("td:has(.interval)").first
    accuracy = results["review"].players[0].accuracy
    assert cell.inner_text().splitlines() == [f"{accuracy.estimate:.1%}", f"{accuracy.low:.1%} to {accuracy.high:.1%}"]
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Accuracy"'


@pytest.mark.parametrize(("width", "is_cards"), [(PHONE, True), (1100, False)])
def test_a_notebooks_table_has_either_headings_or_labels(show, width, is_cards):
    page = show("grade", width, notebook=True)
    assert page.locator("td span", has_text="random").first.is_visible() == is_cards
    assert page.locator("th span", has_text="random").first.is_visible() != is_cards


def test_every_plot_labels_its_y_axis(show):
    plots = plots_of(show("comparison"))
    assert len(plots) > 8
    for plot in plots:
        assert texts_in(plot, "matplotlib.axis_2")[-1][0].isalpha()


def test_each_dashed_line_has_its_own_legend_entry(show):
    by_distance = plots_of(show("grade"))[1]
    legend = texts_in(by_distance, "legend_1")
    styles = [path.get("style", "") for path in by_distance.findall(f".//{SVG}g[@id='legend_1']//{SVG}path")]
    assert legend == ["agent, winning", "random, winning", "agent, defending", "random, defending"]
    assert len({style for style in styles if "dasharray" in style}) == 2


def test_a_comparisons_axis_names_the_agents(show):
    first, second, _ = texts_in(plots_of(show("comparison"))[0], "matplotlib.axis_2")
    assert first.endswith("longlong")
    assert second == "lookahead:2"


@pytest.mark.parametrize(
    ("kind", "selector"), [("grade", "section"), ("grade", "img"), ("comparison", "img"), ("review", ".game")]
)
def test_the_dark_theme_is_light_on_dark(show, kind, selector):
    pixels = brightness(show(kind, theme="dark").locator(selector).first)
    assert np.median(pixels) < 0.2
    assert pixels.max() > 0.8


def test_the_light_theme_leaves_plots_on_white(show):
    assert np.median(brightness(show("grade").locator("img").first)) == 1


def test_a_reviews_moves_have_numbers_and_colours(show):
    page = show("review")
    moves = page.locator(".moves span")
    assert moves.all_text_contents()[:2] == ["1. (1)", "2. (2)"]
    assert page.locator(".moves .losing").all_text_contents() == ["6. 2??"]
    assert moves.evaluate_all(STONE_COLOURS)[:4] == ["rgb(224, 68, 58)", "rgb(247, 200, 54)"] * 2


def test_a_reviews_moves_have_numbers_and_stones_in_a_notebook(show):
    text = show("review", notebook=True).locator("body").text_content()
    assert "1. ● (1)" in text
    assert "6. ◉ 2??" in text


@pytest.mark.parametrize("notebook", [False, True])
def test_the_worst_positions_link_to_the_board(show, results, notebook):
    page = show("grade", notebook=notebook)
    worst = results["grade"].worst[: 4 if notebook else None]
    linked = [(query["moves"], query["undone"], query["beliefs"]) for query in queries_of(page.locator("a"))]
    assert linked == [(each.moves, str(each.column), "lookahead:2") for each in worst]
    assert page.get_by_text("c4oracle serve lookahead:2").count() == 1


def test_a_review_links_the_losing_move_and_each_blunder(show, results):
    page = show("review")
    position = {"board": "6x4", "moves": "12121", "undone": "21", "loaded": "1", "opening": "2"}
    assert queries_of(page.locator("figure a")) == [
        position | {"red": "person", "yellow": "person", "beliefs": "centre"}
    ]
    blunders = [move.number for move in results["review"].games[0].plies if move.verdict == "blunder"]
    assert [len(query["moves"]) + 1 for query in queries_of(page.locator("li a"))] == blunders
