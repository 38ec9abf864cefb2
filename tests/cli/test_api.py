import json
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

A = "226744515337"


@pytest.fixture(scope="module")
def url(serve):
    return serve("mine.py:centre", "mine.py:moody", "--time-limit", "5", "--allow-host", "board.test")


def ask(url, path, method="GET", body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_info(url):
    found = ask(url, "/api/info")[1]
    agents = {agent["name"]: (agent["kind"], agent["temperature"]) for agent in found["agents"]}
    assert (found["width"], found["height"]) == (7, 6)
    assert agents["mine.py:centre"] == ("yours", True) and agents["mine.py:moody"] == ("yours", False)
    assert agents["alphazero:4"] == ("network", True) and agents["perfect"] == ("built-in", True)


def test_analysis(url):
    found = ask(url, f"/api/analysis?moves={A}")[1]
    assert (found["score"], found["move_scores"], found["best_columns"]) == (7, [-1, 0, -1, 7, 6, -2, 0], [4])
    assert (found["player"], found["over"], found["move_results"][1:4:2]) == (1, False, ["draw", "win in 17"])
    over = ask(url, "/api/analysis?moves=1212121")[1]
    assert (over["winner"], over["over"], over["move_results"]) == (1, True, [None] * 7)


def test_move(url):
    found = ask(url, "/api/move?agent=mine.py:centre")[1]
    assert (found["column"], found["value"]) == (4, 0.42)
    assert found["probabilities"] == pytest.approx([0, 0, 0.25, 0.5, 0.25, 0, 0])
    assert ask(url, f"/api/move?agent=perfect&moves={A}")[1]["column"] == 4
    assert ask(url, "/api/move?agent=mine.py:moody&moves=777777")[1]["column"] is None

    def columns():
        return [
            ask(url, f"/api/move?agent=mine.py:centre&temperature=2&seed={seed}")[1]["column"] for seed in range(20)
        ]

    assert set(columns()) == {3, 4, 5} and columns() == columns()


@pytest.mark.parametrize(
    ("path", "options", "status", "reason"),
    [
        ("/api/analysis?moves=1111111", {}, 400, "column 1 is full"),
        ("/api/analysis?moves=%ff%00", {}, 400, "move 1"),
        ("/api/analysis?moves=" + "4" * 500, {}, 400, "too long"),
        ("/api/analysis?moves=" + "4" * 9000, {}, 414, "limit"),
        ("/api/analysis?move=4", {}, 400, "it takes moves"),
        ("/api/analysis?moves=4&moves=5", {}, 400, "repeated"),
        ("/api/move?agent=mine.py", {}, 400, "no agent"),
        ("/api/move?agent=os:getcwd", {}, 400, "no agent"),
        ("/api/move?agent=random&moves=1212121", {}, 400, "over"),
        ("/api/move?agent=random&temperature=nan", {}, 400, "temperature"),
        ("/api/move?agent=random&seed=-1", {}, 400, "seed"),
        ("/api/move?agent=mine.py:moody&temperature=1", {}, 400, "no temperature"),
        ("/api/move?agent=mine.py:moody&moves=12345", {}, 500, "ValueError"),
        ("/../mine.py", {}, 404, "there is no"),
        ("/api/info", {"method": "POST"}, 405, "GET"),
        ("/api/info", {"body": "{}"}, 413, "no body"),
        ("/api/info", {"Sec_Fetch_Site": "cross-site"}, 403, "other sites"),
        ("/", {"Host": "other.test"}, 400, "Host"),
        ("/api/info", {"Host": "other.test@localhost"}, 400, "Host"),
        ("/api/info", {"Host": "localhost.other.test"}, 400, "Host"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_requests_get_the_reason(url, path, options, status, reason):
    found = ask(url, path, **options)
    assert found[0] == status and reason in found[1]["error"]


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:1", "127.0.0.1", "Board.test:80"])
def test_its_own_names_are_let_in(url, host):
    assert ask(url, "/api/info", Host=host)[0] == 200


def test_a_stuck_agent_is_cut_off_and_blocks_nothing_else(serve):
    url = serve("mine.py:moody", "--time-limit", "4")
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(ask, url, "/api/move?agent=mine.py:moody&moves=444")
        assert [ask(url, "/api/analysis?moves=4")[1]["score"] for _ in range(3)] == [-1] * 3 and not stuck.done()
        assert stuck.result()[0] == 504


def test_a_slow_search_is_cut_off_and_blocks_nothing_else(serve):
    url = serve("--board", "8x6", "--time-limit", "3")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, url, "/api/analysis")
        assert ask(url, "/api/move?agent=lookahead:2&moves=12121")[1]["column"] == 1 and not slow.done()
        assert slow.result() == (504, {"error": "no answer within the time limit of 3 s; see --time-limit"})


def test_a_taken_port_is_a_plain_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in run("serve", "--port", taken.getsockname()[1], status=2).stderr
