"""The wiring check, on agents whose skill is known."""

import numpy as np
import pytest

from c4oracle.rl_eval import grade
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.grading.diagnoses.wiring import value_warnings
from c4oracle.rl_eval.suites.suite import packaged


@pytest.fixture(scope="module")
def network(oracle_4x4):
    def perfect_on_planes(planes):
        """Perfect on a board that makes sense to it as (mover, opponent), top row first; otherwise blank."""
        states, faults = oracle_4x4.game.from_cells(planes[:, 0] - planes[:, 1])
        states[list(faults)] = oracle_4x4.game.start(1)
        labels = oracle_4x4.label_states(states)
        return {"logits": labels.move_scores, "value": labels.values * 0.9}

    return perfect_on_planes


def options(report):
    return [warning.option for warning in report.wiring_warnings]


@pytest.mark.parametrize("encoding", ["planes:bottom", "opponent,mover", "first,second"])
def test_a_wrong_encoding_is_named_and_the_grade_is_unchanged(network, oracle_4x4, encoding):
    report = grade(network, encoding=encoding, suite="quick", oracle=oracle_4x4)
    assert options(report) == ["--encoding planes"]
    assert (
        report.to_dict()
        == grade(network, encoding=encoding, check_wiring=False, suite="quick", oracle=oracle_4x4).to_dict()
    )


@pytest.mark.parametrize(
    ("change", "option"),
    [
        (lambda value, side: value, None),
        (lambda value, side: -value, "--value-side opponent"),
        (lambda value, side: value * side, "--value-side first"),
        (lambda value, side: (value + 1) / 2, "--value-range 0,1"),
        (lambda value, side: (value * side + 1) / 2, "--value-range 0,1 --value-side first"),
    ],
)
def test_a_wrong_value_convention_is_named(network, oracle_4x4, change, option):

    def agent(planes):
        reply = network(planes)
        return reply | {"value": change(reply["value"], 1 - 2 * (planes.sum(axis=(1, 2, 3)) % 2))}

    assert options(grade(agent, encoding="planes", suite="quick", oracle=oracle_4x4)) == ([option] if option else [])


@pytest.mark.parametrize("seed", range(8))
def test_quiet_for_an_agent_that_is_merely_weak(seed):
    weights = np.random.default_rng(seed).normal(size=(126, 8)) / 5

    def untrained(planes):
        outputs = planes.reshape(len(planes), -1) @ weights
        return outputs[:, :7], np.tanh(outputs[:, 7]) if seed % 2 else 1 / (1 + np.exp(outputs[:, 7]))

    assert grade(untrained, "tactics", encoding="mover,empty,opponent").wiring_warnings == []


@pytest.mark.parametrize(("noise", "is_named"), [(0.3, True), (2.6, False)])
def test_beside_blind_moves_only_a_strong_value_names_an_encoding(network, oracle_4x4, noise, is_named):
    weights = np.random.default_rng(0).normal(size=32)

    def agent(planes):
        scatter = np.sin(100 * planes.reshape(-1, 32) @ weights)
        value = (network(planes)["value"] + noise * scatter) / (1 + noise)
        return {"logits": np.tile([0, 2, 1, 0], (len(planes), 1)), "value": value}

    report = grade(agent, encoding="planes:bottom", suite="quick", oracle=oracle_4x4)
    assert ("--encoding planes" in options(report)) == is_named


def test_a_faint_but_confident_value_is_flagged_only_when_backwards():
    suite = packaged("quick")
    noise = np.random.default_rng(0).normal(size=len(suite))
    value = np.sign(0.3 * suite.labels.values + noise)
    assert 0.15 < np.corrcoef(value, suite.labels.values)[0, 1] < 0.25
    assert [warning.option for warning in value_warnings(suite, -value, Wiring())] == ["--value-side opponent"]
    assert not any(value_warnings(suite, other, Wiring()) for other in (value, np.sign(noise), -0.1 * value))
