"""A planted fault is named first, and a healthy agent, however weak, gets no diagnosis."""

import numpy as np
import pytest

from c4oracle.rl_eval import grade, load_suite
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import game_for
from tests.rl_eval.planting import ENCODING, FAULTS, healthy


def codes(report):
    return [diagnosis.code for diagnosis in report.diagnoses]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_named_first(fault):
    code, agent = FAULTS[fault]
    report = grade(agent, "quick", encoding=ENCODING)
    assert codes(report)[:1] == [code]
    assert report.findings[0] == report.diagnoses[0].text
    assert str(report).splitlines()[2].startswith("! ")


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent",
    [
        "lookahead:1",
        "lookahead:2",
        "lookahead:5",
        "mcts:10",
        "mcts:100",
        "perfect:epsilon=0.8",
        "perfect:ties=value",
        "perfect:ties=value,epsilon=0.1",
        "perfect:ties=centre",
        "alphazero:1",
        "alphazero:1+temperature=3",
        "alphazero:2",
        "alphazero:3",
        "alphazero:4+guard=4+mirror=true",
    ],
)
def test_a_healthy_agent_gets_none(agent, oracle):
    assert codes(grade(agent, "quick", oracle=oracle)) == []


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["standard", "tactics", "hard"])
def test_a_healthy_network_gets_none_on_any_suite(suite):
    assert codes(grade(healthy, suite, encoding=ENCODING)) == []


def test_a_search_that_sees_nothing_on_a_quiet_suite_is_not_blind():
    assert codes(grade("lookahead:4", "hard")) == []


@pytest.mark.parametrize("seed", range(6))
def test_an_untrained_network_gets_none(seed):
    weights = np.random.default_rng(seed).normal(size=(42, 8)) / 5

    def untrained(boards):
        outputs = boards.reshape(len(boards), -1) @ weights
        return outputs[:, :7], np.tanh(outputs[:, 7])

    assert codes(grade(untrained, "quick")) == []


def test_a_seat_that_is_only_given_harder_positions_is_not_weak():
    standard = load_suite("standard")
    is_tactical = standard.games.threats().wins.any(axis=1)
    first_has_the_wins = standard[is_tactical == (standard.games.seats == 0)]
    assert codes(grade("lookahead:1", first_has_the_wins)) == []


def test_a_handful_of_positions_proves_nothing():
    assert codes(grade("centre", load_suite("quick")[:20])) == []


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["standard", "hard"])
def test_a_bot_that_breaks_ties_to_the_left_is_only_weak(suite):
    game = game_for("7x6")

    def win_or_block_or_leftmost(boards):
        games = Games(game, game.from_cells(boards.astype(np.int8))[0])
        threats = games.threats()
        return {"action": (games.legal + 4 * threats.wins + 2 * threats.blocks).argmax(axis=1)}

    assert codes(grade(win_or_block_or_leftmost, suite, check_wiring=False)) == []


@pytest.mark.slow
def test_a_reading_that_plays_worse_is_not_advised():
    def counts_stones(planes):
        logits = 0.7 * planes[:, 0].sum(axis=1) - 0.3 * planes[:, 1].sum(axis=1) + 0.3 * np.array([0, 1, 2, 3, 2, 1, 0])
        return {"logits": logits, "value": 1 / (1 + np.exp(1 - logits[:, 3]))}

    assert "miswired" not in codes(grade(counts_stones, "quick", encoding="planes", value_range=(0, 1)))
