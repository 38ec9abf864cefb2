"""The fixtures `browser` and `visit`, which opens the board at the `url` that a test module provides."""

import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PEOPLE = "red=person&yellow=person"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    paths = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    installed = [path for path in paths if path]
    if not installed:
        pytest.skip("no Chromium was found")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed[0])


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
