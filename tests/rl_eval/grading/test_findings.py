"""A report states only what it measured."""

import re

import numpy as np
import pytest

from c4oracle.rl_eval import compare, encode, grade, load_suite
from c4oracle.solver import Position
from tests.rl_eval.planting import ENCODING, FAULTS

QUICK = load_suite("quick")
ADVICE_OR_CAUSE = re.compile(r"train|mask|as if|would|should|start more", re.IGNORECASE)


def words(result):
    return " ".join(result.findings)


def scripted(suite, actions, name):
    """Plays these actions in the suite's positions, and the first column elsewhere."""
    script = dict(zip((board.tobytes() for board in encode(suite.games.moves())), actions.tolist(), strict=True))

    def agent(boards):
        return {"action": [script.get(board.tobytes(), 0) for board in boards]}

    agent.__name__ = name
    return agent


def test_a_board_blind_agent_is_told_so_and_nothing_else():
    report = grade(lambda boards: {"logits": np.tile([0, 1, 2, 3, 2, 1, 0], (len(boards), 1))}, encoding="canonical")
    assert [diagnosis.code for diagnosis in report.diagnoses] == ["ignores_input"]
    assert report.findings[1:] == [
        "Where the move matters it keeps the result 50.6% of the time:"
        " within chance of the board-blind centre player (51%)."
    ]
    assert report.remedies == []


def test_the_centre_agent_is_the_centre_baseline():
    report = grade("centre", QUICK)
    assert report.metrics["score_regret"] == report.baselines["centre"]["score_regret"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["is random as second player", "is random when lost"])
def test_a_weak_seat_or_result_is_not_blamed_on_a_phase(fault):
    report = grade(FAULTS[fault][1], QUICK, encoding=ENCODING)
    assert not re.search("opening|middlegame|endgame", words(report))
    assert report.remedies == []


@pytest.mark.slow
def test_harmless_slips_are_not_called_failures(oracle):
    report = grade("perfect:ties=value", QUICK, oracle=oracle)
    assert report.metrics["harmless_missed_block_rate"].estimate > 0.2
    assert report.metrics["costly_missed_block_rate"].estimate == 0
    assert report.findings[0].startswith("It never gave away a win or a draw")
    assert "block" not in words(report)
    assert report.remedies == []


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["alphazero:1", "alphazero:2", "lookahead:1", "mcts:20"])
def test_findings_name_no_cause_and_give_no_advice(agent):
    assert not ADVICE_OR_CAUSE.search(words(grade(agent, QUICK)))


def test_unmasked_logits_are_no_fault():
    def prefers_tall_columns(boards):
        return {"logits": np.count_nonzero(boards, axis=1)}

    report = grade(prefers_tall_columns, QUICK)
    assert report.metrics["illegal_move_rate"].estimate > 0.2
    assert not re.search("illegal|mask", str(report), re.IGNORECASE)


@pytest.mark.parametrize(
    ("agent", "standing"),
    [
        ("perfect:epsilon=1", "below the board-blind centre player"),
        ("lookahead:2", r"above the board-blind centre player \(50%\), and within chance of a 2-ply search"),
        ("lookahead:8", "above a 4-ply search"),
    ],
)
def test_the_standing_is_among_the_baselines(agent, standing):
    assert re.search(standing, words(grade(agent, QUICK)))


def test_a_kind_is_weak_only_against_the_baseline_on_that_kind():
    """A 4-ply search does far worse in openings than in endgames, as every short search does."""
    assert "kind" not in words(grade("lookahead:4", QUICK))


def best_and_worst_moves(suite):
    scores = suite.labels.move_scores
    return scores.argmax(axis=1), np.where(suite.labels.legal, scores, 99).argmin(axis=1)


@pytest.mark.parametrize(("differences", "verdict"), [(4, "within chance"), (5, "within chance"), (9, "beyond chance")])
def test_a_few_differences_get_an_exact_test(differences, verdict):
    best, worst = best_and_worst_moves(QUICK)
    rows = np.flatnonzero((QUICK.labels.values == 0) & (QUICK.labels.move_scores[np.arange(999), worst] == -10))
    flawed = best.copy()
    flawed[rows[:differences]] = worst[rows[:differences]]
    comparison = compare([scripted(QUICK, flawed, "flawed"), scripted(QUICK, best, "best")], QUICK, check_wiring=False)
    assert comparison.ranking == [1, 0]
    assert verdict in comparison.findings[0]
    assert comparison.differences[0].metrics["decisive_good_move_rate"].sign == (verdict == "beyond chance")


@pytest.mark.slow
def test_the_ranking_is_by_regret_and_a_disagreement_names_match(oracle):
    """Random slips lose at once; a search's slips are slow. In play the search wins."""
    comparison = compare(["perfect:epsilon=0.4", "lookahead:8"], QUICK, oracle=oracle)
    sloppy, search = (report.metrics["decisive_good_move_rate"].estimate for report in comparison.reports)
    assert sloppy > search
    assert comparison.ranking == [1, 0]
    assert comparison.findings[0].startswith("lookahead:8 ranks first")
    assert re.search("measures disagree.*c4oracle match", comparison.findings[1])


def critic_of_perfect_play(oracle, value_of):
    def agent(boards):
        labels = oracle.label(boards)
        return {"logits": labels.move_scores, "value": value_of(labels.values)}

    return agent


@pytest.mark.slow
def test_a_bad_critic_of_a_perfect_policy_is_to_blame(oracle_4x4):
    report = grade(critic_of_perfect_play(oracle_4x4, lambda values: 0 * values + 0.7), "own", oracle=oracle_4x4)
    assert report.metrics["return_truth_mse"].estimate == 0
    assert report.metrics["value_return_mse"].low > 0.3


@pytest.mark.slow
@pytest.mark.parametrize(("sign", "verdict"), [(1, "The second dominates"), (-1, "The first dominates")])
def test_own_games_tell_a_bad_policy_from_a_bad_critic(oracle_6x4, sign, verdict):
    def result_of_leftmost_play(position):
        if position.is_over:
            return -1 if position.winner else 0
        return -result_of_leftmost_play(position.play(position.legal_actions()[0]))

    def leftmost(board):
        position = Position.from_array(board)
        return {"action": position.legal_actions()[0], "value": sign * result_of_leftmost_play(position)}

    report = grade(leftmost, "own", single=True, oracle=oracle_6x4, check_wiring=False)
    assert (report.metrics["value_return_mse"].estimate == 0) == (sign == 1)
    assert report.metrics["return_truth_mse"].estimate > 0.5
    assert verdict in words(report)


def test_a_comparison_keeps_the_options_that_change_an_agent():
    assert compare(["centre+guard=2", "random"], "quick").findings[0].startswith("centre+guard=2 ranks first")


def test_a_remedy_that_is_given_to_all_agents_shows_in_their_names():
    assert grade("centre", "quick", guard=2).agent == "centre+guard=2"


def test_a_search_that_cannot_be_tried_is_noted():
    assert grade("lookahead:1", "tactics", try_simulations=5).notes[-1].startswith("No search was tried")


def test_a_sentence_on_slips_gives_the_metrics_of_its_names():
    pytest.importorskip("onnxruntime")
    report = grade("alphazero:1", "quick", check_wiring=False)
    missed, costly = (report.metrics[name].estimate for name in ("missed_win_rate", "costly_missed_win_rate"))
    assert missed > costly + 0.1
    assert any(f"it misses {missed:.0%} of such wins, {costly:.0%} at a cost" in text for text in report.findings)
