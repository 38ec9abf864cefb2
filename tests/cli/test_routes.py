"""The released routes of the browser board, their parameters and the keys of their answers."""

import json
from urllib.request import urlopen

import pytest

pytestmark = pytest.mark.slow

ANSWERS = {
    "api/info": {"width", "height", "agents"},
    "api/analysis?moves=4453": {
        "moves",
        "player",
        "over",
        "winner",
        "score",
        "value",
        "plies_to_end",
        "move_scores",
        "best_columns",
        "move_results",
    },
    "api/move?agent=perfect&moves=4453&temperature=0.5&seed=1": {"moves", "agent", "column", "chances", "value"},
}


@pytest.fixture(scope="module")
def url(serve):
    return serve()


def answer(address):
    with urlopen(address) as response:
        return json.load(response)


@pytest.mark.parametrize("route", ANSWERS)
def test_the_keys_of_each_answer(url, route):
    assert ANSWERS[route] <= set(answer(url + route))


def test_the_keys_of_each_agent(url):
    for agent in answer(url + "api/info")["agents"]:
        assert {"name", "kind", "temperature"} <= set(agent)


def test_the_page(url):
    with urlopen(url) as response:
        assert response.headers.get_content_type() == "text/html"
