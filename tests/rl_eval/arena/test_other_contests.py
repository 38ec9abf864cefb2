"""`match`, `ladder` and `exploit` on the boards of the plain engine."""

import numpy as np
import pytest

from c4oracle.rl_eval import exploit, ladder, match, review
from c4oracle.rl_eval.arena import ladder as ratings
from c4oracle.rl_eval.arena.exploit import LostGame
from c4oracle.solver import Solver


@pytest.mark.parametrize("patient", [False, True])
def test_a_match_goes_on_without_an_analysis_that_is_out_of_reach(caplog, patient):
    result = match("random", "random", 4, patient=patient, oracle=Solver("9x7", max_nodes=1000))
    assert (result.games, result.analysed) == (4, False)
    assert "out of reach of 1,000 nodes" in caplog.text


def test_a_ladder_says_which_rungs_it_leaves_out(monkeypatch):
    monkeypatch.setattr(ratings, "RUNGS", ("random", "lookahead:2", "perfect"))
    monkeypatch.setattr(ratings, "_CALIBRATION_GAMES", 2)
    result = ladder("random", 2, oracle=Solver("9x7"))
    assert [rung.opponent for rung in result.rungs] == ["random", "lookahead:2"]
    assert "Left out, as out of reach on 9x7: perfect." in str(result)


@pytest.mark.parametrize(("points", "expected"), [([[0, 0], [10, 0]], (0, 529)), ([[0, 5], [5, 0]], (0, 0))])
def test_rungs_that_tie_or_never_score_get_finite_ratings(points, expected):
    assert ratings.bradley_terry(np.array(points, float)) == expected


@pytest.mark.slow
def test_a_search_that_sees_every_end_is_proved_unbeatable():
    truth = Solver("tictactoe")

    def exact_value(boards):
        return truth.value_states(truth.states_of(boards)).astype(float)

    result = exploit(exact_value, oracle=truth, simulations=200)
    assert [seat.proven for seat in result.seats.values()] == [True, True]


def test_an_exploit_names_cells():
    text = str(exploit("centre", seat="second", lines=1, oracle=Solver("tictactoe")))
    assert "loses; " in text
    assert text.split("loses; ")[1][0] in "abc"


def test_an_exploit_claims_no_losing_move_that_is_out_of_reach():
    result = exploit("centre", seat="second", lines=1, budget=2000, oracle=Solver("9x7", max_nodes=300))
    (line,) = result.lines
    assert line.losing_move is None
    assert f"lost at move {line.lost_by_move} or before" in str(result)
    assert not result.seats["second"].proven


def test_a_notebook_claims_no_more_than_was_proved():
    solver = Solver("8x8:5:free", max_nodes=3000)
    exploits = exploit("centre", seat="first", lines=1, oracle=solver)
    unproved = LostGame(exploits.lines[0].moves, "first", losing_move=None, lost_by_move=7)
    exploits.lines[:] = [unproved, LostGame(unproved.moves, "first", losing_move=7)]
    shown = exploits._repr_html_()
    assert "the losing move is out of reach" in shown
    assert "✓ is a" not in shown
    assert "~" in review("d4e5", oracle=solver)._repr_html_()
