"""Every metric against a small case worked out by hand, from move scores that were found apart from the code.

position            move scores                 value  plies to the end
A 226744515337      -1  0 -1  7  6 -2   0       +1     17
B 55466554422442623 -4  0 -4 -4  0 -7 -12        0     25
C 2267445153374     column 4 of A               -1     16   (every move loses)
"""

import math

import numpy as np
import pytest

from c4oracle.rl_eval import compare, encode, grade
from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.stats import Statistic

A = "226744515337"
B = "55466554422442623"
C = "2267445153374"


def table_agent(outputs, default=None):
    """Answers from a table by move string, and with `default` elsewhere, such as in the mirror."""
    known = dict(zip((board.tobytes() for board in encode(list(outputs))), outputs.values(), strict=True))
    default = default or next(iter(outputs.values()))

    def agent(boards):
        rows = [known.get(board.tobytes(), default) for board in boards]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    return agent


def estimates(outputs, default=None, **options):
    report = grade(table_agent(outputs, default), list(outputs), check_wiring=False, **options)
    return {name: found.estimate for name, found in report.metrics.items()}


def test_values():
    found = estimates({A: {"value": 0.5}, B: {"value": 0.5}, C: {"value": -0.4}}, {"value": 0.0})
    assert found["value_mse"] == pytest.approx((0.25 + 0.25 + 0.36) / 3)
    assert found["value_mae"] == pytest.approx(1.6 / 3)
    assert found["value_bias"] == pytest.approx(0.6 / 3)
    assert found["value_accuracy"] == pytest.approx(2 / 3)
    assert found["value_correlation"] == pytest.approx(0.9 / math.sqrt(0.54 * 2))
    assert found["mirror_value_gap"] == pytest.approx(1.4 / 3)


def test_discount():
    found = estimates({A: {"value": 0.0}, B: {"value": 0.0}, C: {"value": 0.0}}, discount=0.9)
    assert found["value_mae"] == pytest.approx((0.9**16 + 0.9**15) / 3)
    assert "value_correlation" not in found
    found = estimates({A: {"q": [0.0] * 7}}, discount=0.9)
    assert found["q_mae"] == pytest.approx((2 * 0.9**29 + 0.9**16 + 0.9**18 + 0.9**27) / 7)


def test_q_values():
    found = estimates({A: {"q": [-1, 0, -1, 1, 0, 0, 0.5]}})  # the truth is -1 0 -1 1 1 -1 0
    assert found["q_mse"] == pytest.approx(2.25 / 7)
    assert found["q_mae"] == pytest.approx(2.5 / 7)
    assert found["q_bias"] == pytest.approx(0.5 / 7)
    assert found["q_accuracy"] == pytest.approx(4 / 7)
    assert found["q_correlation"] == pytest.approx((3 - 0.5 / 7) / math.sqrt((3.25 - 0.25 / 7) * (5 - 1 / 7)))
    assert found["value_mse"] == 0
    assert found["perfect_move_rate"] == 1


def test_moves():
    policies = {A: [0.1, 0.1, 0, 0.2, 0.3, 0, 0.3], B: [0.6, 0.1, 0, 0, 0.3, 0, 0]}  # A's tie goes left, to column 5
    found = estimates({moves: {"policy": policy} for moves, policy in policies.items()}, {"policy": [0] * 6 + [1]})
    assert found["perfect_move_rate"] == 0
    assert found["good_move_rate"] == 0.5
    assert found["decisive_good_move_rate"] == 0.5
    assert found["score_regret"] == (1 + 4) / 2
    assert found["good_move_probability"] == pytest.approx((0.5 + 0.4) / 2)
    assert found["win_to_draw_rate"] == 0
    assert found["win_to_loss_rate"] == 0
    assert found["draw_to_loss_rate"] == 1
    assert found["mirror_move_gap"] == 0.5  # column 7 in the mirror is B's column 1


def test_a_lost_position_is_good_but_not_decisive():
    report = grade(table_agent({A: {"action": 1}, C: {"action": 0}}), [A, C], check_wiring=False)
    assert report.metrics["good_move_rate"].estimate == 0.5
    assert report.metrics["win_to_draw_rate"].estimate == 1
    assert report.metrics["decisive_good_move_rate"].estimate == 0
    assert report.metrics["decisive_good_move_rate"].n == 1
    assert [(worst.moves, worst.column, worst.best_columns) for worst in report.worst] == [(A, 2, [4])]


def test_illegal_moves():
    lost = "5546655442244262343"  # column 4 is full
    masked = estimates({lost: {"logits": [0, 0, 0, 9, 0, 0, 0]}})
    outright = estimates({lost: {"action": 3}})
    assert masked["illegal_move_rate"] == 1
    assert outright["illegal_move_rate"] == 1
    assert outright["good_move_rate"] == 0


def test_tactical_blunders():
    win = "1212127777"  # column 1 wins
    block = "121277771"  # column 1 must be blocked
    for action, missed in ((0, 0), (2, 1)):
        found = estimates({win: {"action": action}, block: {"action": action}})
        assert found["missed_win_rate"] == missed
        assert found["missed_block_rate"] == missed


def test_playing_under_a_threat():
    moves = "2243237477"  # O holds columns 2 to 4 of the second row, over the empty columns 1 and 5
    assert [estimates({moves: {"action": action}})["under_threat_rate"] for action in (0, 4, 5)] == [1, 1, 0]


def test_random_play_is_graded_by_its_expectation():
    report = grade("random", [A, B])
    assert report.metrics["perfect_move_rate"].estimate == pytest.approx((1 / 7 + 2 / 7) / 2)
    assert report.data["baselines"]["random"]["good_move_rate"]["estimate"] == pytest.approx(2 / 7)
    assert report.data["baselines"]["constant"]["value_mse"]["estimate"] == 0.25


def test_tables():
    outputs = {A: {"value": 0.95}, B: {"value": 0.85}, C: {"value": 0.0}}
    data = grade(table_agent(outputs), [A, B, C, "1212121"], check_wiring=False).data
    assert data["value"]["confusion"]["draw"] == {"win": 1, "draw": 0, "loss": 0}
    assert data["value"]["confusion"]["loss"] == {"win": 0, "draw": 1, "loss": 0}
    assert [(row["predicted"], row["true"]["estimate"]) for row in data["value"]["calibration"]] == [
        (0, -1),
        (pytest.approx(0.9), 0.5),
    ]
    assert data["value"]["histograms"]["win"] == [0] * 19 + [1]
    assert [row["ply"] for row in data["by_ply"]] == [12, 13, 17]
    assert [row["distance"] for row in data["by_distance"]] == [16, 17, 18]  # B's slowest loss, -4, takes 18 plies
    assert any("1 finished" in note for note in data["notes"])


def test_paired_differences():
    agents = [table_agent({A: {"action": a}, B: {"action": b}}) for a, b in ((0, 0), (3, 0))]
    (pair,) = compare(agents, [A, B], check_wiring=False).differences
    assert (pair.a, pair.b) == (1, 0)
    assert pair.metrics["score_regret"].estimate == -4


def test_intervals_equal_textbook_values():
    wilson = stats.rate(np.array([1] * 81 + [0] * 182))  # Newcombe's first example
    assert (wilson.low, wilson.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    five_cases = Statistic.mean(np.array([1.0, 2, 3, 4, 5]))
    assert five_cases.margin(stats.Z, None) == pytest.approx(2.776 * math.sqrt(0.5), rel=5e-3)
    x, noise = np.random.default_rng(0).normal(size=(2, 40_003))
    fisher = stats.correlation(x, x + noise)
    assert math.atanh(fisher.high) - math.atanh(fisher.estimate) == pytest.approx(1.96 / 200, rel=0.05)


@pytest.mark.parametrize(("action", "costly", "harmless"), [(2, 0, 0), (3, 0, 1)])
def test_a_missed_win_that_still_wins_is_harmless(action, costly, harmless):
    found = estimates({"445566": {"action": action}})  # columns 3 and 7 both win, so X can wait
    assert found["costly_missed_win_rate"] == costly
    assert found["harmless_missed_win_rate"] == harmless


def test_a_missed_win_that_loses_is_costly():
    found = estimates({"121212": {"action": 6}})  # O then wins in column 2
    assert found["costly_missed_win_rate"] == 1
    assert found["harmless_missed_win_rate"] == 0
