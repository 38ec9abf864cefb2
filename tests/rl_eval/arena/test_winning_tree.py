"""The winning tree, against a naive walk that knows only the rules."""

import json
import zlib
from functools import cache

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import Agent, ExploitInterrupted, Reply, exploit
from c4oracle.solver import Position

BOARDS = ["tictactoe", "4x3:3", "4x4:3"]


@cache
def value(position):
    if position.is_over:
        return -1 if position.winner else 0
    best = -1
    for action in position.legal_actions():
        best = max(best, -value(position.play(action)))
        if best == 1:
            break
    return best


def good_moves(position):
    return [action for action in position.legal_actions() if -value(position.play(action)) == value(position)]


class Habit(Agent):
    """It plays a good move, except in one position in so many, where it plays any."""

    name = "habit"
    sees_history = False

    def __init__(self, board, one_in):
        self.board = board
        self.one_in = one_in

    def choice(self, position):
        luck = zlib.crc32(str(position).encode())
        moves = position.legal_actions() if luck % self.one_in == 0 else good_moves(position)
        return moves[luck // 1000 % len(moves)]

    def reply(self, games, rng):
        return Reply(action=np.array([self.choice(Position.from_moves(moves, self.board)) for moves in games.moves()]))


def naive_tree(board, seat, moves_of):
    def replies(positions):
        after = {position.play(action) for position in positions for action in position.legal_actions()}
        return {position for position in after if not position.is_over}

    positions = {Position.from_moves("", board)}
    positions = replies(positions) if seat == "second" else positions
    tree = []
    while positions:
        mistakes = sum(not set(moves_of(position)) <= set(good_moves(position)) for position in positions)
        tree.append({"ply": next(iter(positions)).ply, "positions": len(positions), "mistakes": mistakes})
        positions = replies(
            {each.play(move) for each in positions for move in moves_of(each) if move in good_moves(each)}
        )
    return tree


@pytest.mark.parametrize("one_in", [3, 40])
@pytest.mark.parametrize("board", BOARDS)
def test_the_counts_are_those_of_a_naive_walk(board, one_in):
    oracle = Oracle(board=board)
    agent = Habit(oracle.board, one_in)
    for seat, found in exploit(agent, budget=0, oracle=oracle).data["seats"].items():
        tree = naive_tree(oracle.board, seat, lambda position: [agent.choice(position)])
        assert (found["tree"], found["exhaustive"]) == (tree, True)
        erring_plies = [level["ply"] for level in tree if level["mistakes"]]
        assert (found["first_mistake"] is None) == (not erring_plies)
        if erring_plies:
            *before, last = oracle.game.parse_moves(found["first_mistake"])
            position = Position.from_moves("".join(oracle.game.action_names[move] for move in before), board)
            assert (position.ply, last) == (erring_plies[0], agent.choice(position))
            assert last not in good_moves(position)


def test_every_move_with_a_stated_chance_is_followed():
    oracle = Oracle(board="tictactoe")
    for seat, found in exploit("random", oracle=oracle).data["seats"].items():
        assert found["tree"] == naive_tree(oracle.board, seat, Position.legal_actions)


def test_a_win_is_proven():
    search = exploit("perfect:ties=centre", seat="first", oracle=Oracle(board="4x4:3")).seats["first"]
    assert (search.proven, search.first_mistake) == (True, None)
    assert "wins against every defence" in search.summary


def test_passing_up_an_offered_win_is_a_mistake_though_it_never_loses():
    oracle = Oracle(board="tictactoe")

    def content_with_a_draw(boards):
        scores = oracle.label(boards.astype(int), weak=True).move_scores
        return {"action": np.minimum(scores, 0).argmax(axis=1)}

    search = exploit(content_with_a_draw, seat="first", oracle=oracle).seats["first"]
    assert search.proven
    assert search.first_mistake is not None


def test_opening_in_a_drawn_column_is_the_first_mistake(oracle):
    def third_column_first(boards):
        return {"q": np.tile([0, 0, 2, 1, 0, 0, 0], (len(boards), 1))}

    search = exploit(third_column_first, seat="first", budget=200, oracle=oracle).seats["first"]
    assert (search.first_mistake, search.proven, [level.mistakes for level in search.tree]) == ("3", False, [1])


def test_an_illegal_move_is_a_mistake():
    result = exploit(lambda boards: {"action": np.full(len(boards), 4)}, seat="first", oracle=Oracle(board="tictactoe"))
    assert [(level.positions, level.mistakes) for level in result.seats["first"].tree] == [(1, 0), (8, 8)]
    assert "[illegal]" in str(result)
    assert "It forfeits" in result.seats["first"].summary


def test_a_network_gives_up_the_win_against_four_replies(run):
    found = json.loads(run("exploit", "alphazero:4", "--seat", "first", "--budget", 500, "--json", "-").stdout)
    search = found["seats"]["first"]
    assert search["tree"][1] == {"ply": 2, "positions": 7, "mistakes": 4}
    assert (len(search["first_mistake"]), search["exhaustive"]) == (3, False)
    assert search["asked"] <= 500


def test_a_budget_or_an_interruption_leaves_only_whole_plies(oracle_4x4):
    def stop(stage, done, total):
        if done > 100:
            raise KeyboardInterrupt

    settings = {"seat": "first", "oracle": oracle_4x4}
    whole = exploit("perfect:ties=centre", **settings).seats["first"].tree
    with pytest.raises(ExploitInterrupted) as interruption:
        exploit("perfect:ties=centre", progress=stop, **settings)
    for result in (interruption.value.result, exploit("perfect:ties=centre", budget=100, **settings)):
        search = result.seats["first"]
        assert (search.tree, search.exhaustive, search.proven) == (whole[:4], False, False)
        assert "up to ply 6" in search.summary
