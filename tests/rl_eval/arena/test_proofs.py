"""`exploit` proves nothing of an agent that might play otherwise."""

import shlex
import sys
from functools import cache

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import Agent, exploit
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.solver import Position

pytestmark = pytest.mark.slow

ORACLE = Oracle(board="tictactoe")
OWN = np.random.default_rng(0)
"""A generator of the agents' own, so that only their moves can show their chance."""
ENGINE = """
import sys
from functools import cache

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

@cache
def values(cells, mark):
    found = {}
    for move in (index for index in range(9) if cells[index] == "0"):
        after = cells[:move] + mark + cells[move + 1:]
        has_won = any(all(after[index] == mark for index in line) for line in LINES)
        found[move] = 1 if has_won else -max(values(after, "21"[mark == "2"]).values(), default=0)
    return found

orders = {}
for line in sys.stdin:
    _, _, mark, cells, _, history = line.split()
    by_move = values(cells, mark)
    is_in_bad_book = sys.argv[1] == "bad" and orders.setdefault(cells, history) != history
    print((min if is_in_bad_book else max)(by_move, key=by_move.get), flush=True)
"""


@cache
def move_values(cells):
    position = Position.from_array(np.frombuffer(cells, np.float32).reshape(3, 3), "tictactoe")
    return ORACLE.label([position], weak=True).move_scores[0]


def values_of(boards):
    return np.array([move_values(board.tobytes()) for board in boards])


def flawless(boards):
    return {"action": values_of(boards).argmax(axis=1)}


def with_one_coin_toss(boards):
    """Against the centre, it tosses a coin between a corner, which draws, and an edge, which loses."""
    is_centre_opening = (boards[:, 1, 1] == -1) & (np.abs(boards).sum(axis=(1, 2)) == 1)
    return {"action": np.where(is_centre_opening, OWN.integers(2, size=len(boards)), flawless(boards)["action"])}


def seldom_at_random(boards):
    at_random = (OWN.random((len(boards), 9)) * (boards.reshape(-1, 9) == 0)).argmax(axis=1)
    return {"action": np.where(OWN.random(len(boards)) < 0.01, at_random, flawless(boards)["action"])}


def seldom_a_whole_batch_at_random(boards):
    at_random = (OWN.random((len(boards), 9)) * (boards.reshape(-1, 9) == 0)).argmax(axis=1)
    return {"action": at_random} if OWN.random() < 0.01 else flawless(boards)


def hardly_ever_at_random(boards):
    return seldom_at_random(boards) if np.random.rand() < 1e-12 else flawless(boards)


def second_seat(agent, seed=0):
    return exploit(agent, seat="second", seed=seed, oracle=ORACLE).seats["second"]


@pytest.mark.parametrize("agent", [with_one_coin_toss, seldom_at_random, seldom_a_whole_batch_at_random])
def test_an_agent_that_plays_by_chance_is_never_proven(agent):
    searches = [second_seat(agent, seed) for seed in range(30)]
    assert not any(search.proven for search in searches)
    assert any("plays by chance" in search.summary for search in searches)


@pytest.mark.parametrize("in_a_worker", [False, True])
def test_nor_is_one_that_draws_numbers_however_seldom_they_matter(in_a_worker):
    agent = f"{__file__}:hardly_ever_at_random" if in_a_worker else hardly_ever_at_random
    assert "plays by chance" in second_seat(agent).summary


def test_a_proof_says_what_it_rests_on():
    search = second_seat(flawless)
    assert search.proven
    assert "That rests on its always answering alike, as it did when asked" in search.summary


@pytest.mark.parametrize(("book", "proven"), [("sound", True), ("bad", False)])
def test_an_engine_is_shown_every_move_order(tmp_path, book, proven):
    (tmp_path / "engine.py").write_text(ENGINE)
    command = shlex.join([sys.executable, str(tmp_path / "engine.py"), book])
    search = exploit(f"exec:{command}", seat="second", oracle=Oracle(board="tictactoe", threads=1)).seats["second"]
    assert search.proven == proven
    assert "move order" in search.summary


def test_so_is_a_subclass_of_agent():
    class Recorder(Agent):
        name = "recorder"
        board = ORACLE.board

        def reply(self, games, rng):
            orders.update(games.moves())
            boards.update(games.states.tolist())
            return Reply(action=ORACLE.label_states(games.states).move_scores.argmax(axis=1))

    orders = set()
    boards = set()
    assert second_seat(Recorder()).asked == len(orders) > len(boards)
