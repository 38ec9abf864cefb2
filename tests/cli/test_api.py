"""The JSON API, on real servers."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from c4oracle.cli.web.app import MAX_REQUESTS
from tests.serving import interrupt, start_server
from tests.support import BAD_INPUT, WON_IN_17, WON_IN_17_MOVE_SCORES, wait_for

pytestmark = pytest.mark.slow

STUCK_MOVE = "/api/move?agent=mine.py:moody&moves=444"


class Response(NamedTuple):
    status: int
    body: dict


def send(url, path, method="GET", body=None, headers=None):
    """A connection whose response is still to be read."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request(method, path, body, headers or {})
    return connection


def ask(url, path, **options):
    with send(url, path, **options).getresponse() as response:
        return Response(response.status, json.load(response))


@pytest.fixture(scope="module")
def url(serve):
    return serve("mine.py:centre", "mine.py:moody", "--time-limit", "5", "--allow-host", "board.test")


def test_info_gives_the_board(url):
    info = ask(url, "/api/info").body
    assert info["width"] == 7
    assert info["height"] == 6


@pytest.mark.parametrize(
    "agent",
    [
        {"name": "mine.py:centre", "kind": "yours", "temperature": True},
        {"name": "mine.py:moody", "kind": "yours", "temperature": False},
        {"name": "alphazero:4", "kind": "network", "temperature": True},
        {"name": "reference", "kind": "network", "temperature": True},
        {"name": "perfect", "kind": "built-in", "temperature": True},
    ],
    ids=lambda agent: agent["name"],
)
def test_info_describes_the_agents(url, agent):
    more = {"argument": agent["name"], "by_chance": agent["name"] == "perfect"}
    assert agent | more in ask(url, "/api/info").body["agents"]


def test_a_folder_with_a_packaged_name_does_not_stop_the_server(tmp_path):
    (tmp_path / "reference").mkdir()
    server = start_server(tmp_path)
    try:
        info = ask(server.url, "/api/info").body
    finally:
        interrupt(server)
    assert "reference" not in [agent["name"] for agent in info["agents"]]
    assert info["usual_agent"] == "alphazero:4"


def test_the_analysis_of_a_position(url):
    analysis = ask(url, f"/api/analysis?moves={WON_IN_17}").body
    assert analysis["score"] == 7
    assert analysis["move_scores"] == WON_IN_17_MOVE_SCORES
    assert analysis["best_columns"] == [4]
    assert analysis["player"] == 1
    assert analysis["over"] is False
    assert analysis["move_results"][1] == "draw"
    assert analysis["move_results"][3] == "win in 17"


def test_the_analysis_of_a_finished_game(url):
    analysis = ask(url, "/api/analysis?moves=1212121").body
    assert analysis["winner"] == 1
    assert analysis["over"] is True
    assert analysis["move_results"] == [None] * 7


def test_a_move_comes_with_the_agents_beliefs(url):
    move = ask(url, "/api/move?agent=mine.py:centre").body
    assert move["column"] == 4
    assert move["value"] == 0.42
    assert move["policy"] == pytest.approx([0, 0, 0.25, 0.5, 0.25, 0, 0])


def test_perfect_plays_the_best_column(url):
    assert ask(url, f"/api/move?agent=perfect&moves={WON_IN_17}").body["column"] == 4


def test_an_illegal_move_has_no_column(url):
    assert ask(url, "/api/move?agent=mine.py:moody&moves=777777").body["column"] is None


def test_at_a_temperature_the_seed_fixes_the_move(url):
    def column_for(seed):
        return ask(url, f"/api/move?agent=mine.py:centre&temperature=2&seed={seed}").body["column"]

    columns = [column_for(seed) for seed in range(20)]
    assert set(columns) == {3, 4, 5}
    assert [column_for(seed) for seed in range(20)] == columns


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
        ("/api/info", {"headers": {"Sec-Fetch-Site": "cross-site"}}, 403, "other sites"),
        ("/", {"headers": {"Host": "other.test"}}, 400, "Host"),
        ("/api/info", {"headers": {"Host": "other.test@localhost"}}, 400, "Host"),
        ("/api/info", {"headers": {"Host": "localhost.other.test"}}, 400, "Host"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_requests_get_the_reason(url, path, options, status, reason):
    response = ask(url, path, **options)
    assert response.status == status
    assert reason in response.body["error"]


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:1", "127.0.0.1", "Board.test:80"])
def test_its_own_names_are_let_in(url, host):
    assert ask(url, "/api/info", headers={"Host": host}).status == 200


def test_a_stuck_agent_is_cut_off_and_blocks_nothing_else(serve):
    url = serve("mine.py:moody", "--time-limit", "4")
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(ask, url, STUCK_MOVE)
        for _ in range(3):
            assert ask(url, "/api/analysis?moves=4").body["score"] == -1
        assert not stuck.done()
        assert stuck.result().status == 504


def test_a_slow_search_is_cut_off_and_blocks_nothing_else(serve):
    url = serve("--board", "8x6", "--time-limit", "3")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, url, "/api/analysis")
        assert ask(url, "/api/move?agent=lookahead:2&moves=12121").body["column"] == 1
        assert not slow.done()
        assert slow.result().status == 504
        assert slow.result().body == {"error": "no answer within the time limit of 3 s; see --time-limit"}


def fill(url, path, probe):
    """Connections that ask for `path`, as many as make the server refuse `probe`."""
    waiting = []

    def is_full():
        waiting.append(send(url, path))
        return len(waiting) >= MAX_REQUESTS and ask(url, probe).status == 429

    wait_for(is_full)
    return waiting


def test_a_full_server_refuses_requests_until_their_clients_leave(serve):
    url = serve("--board", "8x6", "--time-limit", "1h")
    for connection in fill(url, "/api/analysis", probe="/api/info"):
        connection.close()
    wait_for(lambda: ask(url, "/api/info").status == 200)


def test_a_stuck_agents_full_queue_blocks_nothing_else(serve):
    url = serve("mine.py:moody", "mine.py:centre", "--time-limit", "1h")
    waiting = fill(url, STUCK_MOVE, probe="/api/move?agent=mine.py:moody&seed=bad")
    assert ask(url, "/api/info").status == 200
    assert ask(url, "/api/move?agent=mine.py:centre").status == 200
    for connection in waiting:
        connection.close()


def test_an_agent_that_was_cut_off_plays_again(url):
    assert ask(url, STUCK_MOVE).status == 504
    wait_for(lambda: ask(url, "/api/move?agent=mine.py:moody").status == 200)


def test_ctrl_c_ends_a_server_while_an_agent_is_stuck(tmp_path):
    server = start_server(tmp_path, "mine.py:moody", "--time-limit", "1h")
    try:
        connection = send(server.url, STUCK_MOVE)
        wait_for((tmp_path / "stuck").exists)
    finally:
        interrupt(server)
    connection.close()


def test_a_taken_port_is_a_plain_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        _, port = taken.getsockname()
        assert "--port" in run("serve", "--port", port, status=BAD_INPUT).stderr


def test_a_move_comes_with_its_chances_and_any_illegal_first_choice(url):
    tied = ask(url, "/api/move?agent=perfect&moves=4455").body
    assert tied["chances"] == [0, 0, 0.5, 0, 0, 0.5, 0]
    assert tied["illegal_column"] is None
    assert ask(url, "/api/move?agent=mine.py:moody&moves=777777").body["illegal_column"] == 7


EXPLOITS = {"kind": "exploit", "agent": "a", "budget": 1, "seed": 0, "seats": {}, "lines": []}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (json.dumps(EXPLOITS | {"size": "5x4"}), "for the board '5x4'"),
        ('{"kind": "exploit", "agent": "a"}', "damaged"),
        (
            json.dumps(EXPLOITS | {"board": "7x6", "lines": [{"moves": "9", "seat": "", "losing_move": 1}]}),
            "'9'",
        ),
    ],
)
def test_a_bad_file_to_study_is_refused_before_serving(run, tmp_path, content, reason):
    (tmp_path / "found.json").write_text(content)
    assert reason in run("serve", "--port", 0, "--study", tmp_path / "found.json", status=BAD_INPUT).stderr
