"""Forecasts of long searches, and the warning that they lead to."""

import itertools
import re
from collections import defaultdict

import numpy as np
import pytest

from c4oracle.cli.main import cli
from c4oracle.cli.ways_out import ways_out
from c4oracle.db import Oracle
from c4oracle.solver import Solver, Truth, game_for, patience
from c4oracle.solver.common.progress import poll
from c4oracle.solver.search import forecast


class Polling(Truth):
    """Its searches poll as long ones do, and call everything a draw."""

    threads = 2

    def __init__(self, board):
        self.game = game_for(board)

    def search(self, task):
        poll(0.0)
        return np.zeros(len(task.states), np.int8)


@pytest.fixture
def slow_machine(monkeypatch):
    """Every search that polls is slow, and the empty 8x6 board takes two hours of one core."""
    monkeypatch.setattr(patience, "QUIET_SECONDS", 0)
    monkeypatch.setattr(forecast, "_boards_warned_of", set())
    monkeypatch.setattr(forecast, "_seconds_per_unit", lambda *_: 7201 / forecast.GROWTH_PER_PLY**48)


def score(board, moves, *bounds):
    truth = Polling(board)
    return truth.score_states(truth.states_of([moves]), *bounds).tolist()


def test_a_long_search_warns_once_and_goes_on(slow_machine, caplog):
    assert score("8x6", "") == [0]
    assert score("8x6", "1") == [0]
    (message,) = caplog.messages
    assert "rough estimate" in message
    assert "about 2 hours of CPU time" in message


@pytest.mark.parametrize(
    ("board", "moves", "bounds"),
    [("7x6", "", ()), ("8x6", "1234567812345678", ()), ("8x6", "", (18, 32)), ("8x6", "", (-32, -18))],
    ids=["standard board", "late position", "near win", "near loss"],
)
def test_a_search_that_can_finish_is_left_in_peace(slow_machine, caplog, board, moves, bounds):
    score(board, moves, *bounds)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("board", "early", "late"), [("8x6", "44", "1234567812345678"), ("7x7:5:free", "d4", "a1a2a3a4a5a6a7c1c2c3c4c5")]
)
def test_many_quick_searches_of_early_positions_add_up_to_a_warning(monkeypatch, caplog, board, early, late):
    class TwicePolling(Polling):
        def search(self, task):
            poll(0.0)
            return super().search(task)

    monkeypatch.setattr(forecast, "_boards_warned_of", set())
    monkeypatch.setattr(forecast, "_seconds_on_early_positions", defaultdict(float))
    monkeypatch.setattr(forecast, "monotonic", itertools.count(1).__next__)
    truth = TwicePolling(board)
    for moves in [late] * 20 + [early] * 7:
        truth.score_states(truth.states_of([moves]))
    assert caplog.messages == []
    truth.score_states(truth.states_of([early]))
    (message,) = caplog.messages
    assert "8 s so far" in message


def test_a_command_follows_the_warning_with_its_own_ways_out(slow_machine, monkeypatch, run):
    monkeypatch.setattr(Oracle, "search", Polling.search)
    result = run("solve", "4", "--board", "8x6")
    assert result.stderr.splitlines()[-1] == ways_out("solve")
    assert "--weak" in result.stderr


@pytest.mark.parametrize(
    "name", ["solve", "analyze", "play", "grade", "match", "ladder", "exploit", "label", "sample", "mine", "review"]
)
def test_every_way_out_is_an_option_of_its_command(name):
    other_command = {"analyze": "solve", "ladder": "match"}.get(name, name)
    parameters = [*cli.get_command(None, name).params, *cli.get_command(None, other_command).params]
    flags = {flag for parameter in parameters for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert set(re.findall("--[a-z-]+", ways_out(name))) <= flags


def test_known_scores_and_twins_cost_nothing(slow_machine):
    truth = Polling("8x6")
    assert truth.forecast_seconds(truth.states_of(["1", "8", "121212"])) == truth.forecast_seconds(
        truth.states_of(["1"])
    )


def test_slowness_counts_from_the_first_poll_and_is_reported_once():
    shares = []
    with patience.once_slow(shares.append, clock=iter([100, 102, 104, 200]).__next__):
        for share in (0.1, 0.2, 0.3, 0.4):
            poll(share)
    assert shares == [0.3]


@pytest.mark.slow
def test_trial_searches_foretell_the_nodes_of_earlier_positions(monkeypatch):
    """The clock counts the trial's nodes, so the forecast is in nodes too."""
    solver = Solver(threads=1)
    trial = Solver(threads=1, memory="16MB")
    monkeypatch.setattr(forecast, "Searcher", lambda *_: trial.searcher)
    monkeypatch.setattr(forecast, "thread_time", lambda: trial.nodes)
    monkeypatch.setattr(forecast, "_TRIAL_NODES", 1_000_000)
    monkeypatch.setattr(forecast, "_seconds_per_unit", forecast._seconds_per_unit.__wrapped__)
    states = np.unique(solver.game.uniform_states(10, 40, np.random.default_rng(0)))
    expected_nodes = solver.forecast_seconds(states)
    solver.score_states(states)
    assert solver.nodes / 4 < expected_nodes < solver.nodes * 4
