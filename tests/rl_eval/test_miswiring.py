"""The wiring check, on agents whose skill is known."""

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import grade
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.grading.miswiring import value_warnings
from c4oracle.rl_eval.suites.suite import packaged
from c4oracle.rl_eval.suites.tactics import threats_in
from c4oracle.solver.validation import checked_keys


@pytest.fixture(scope="module")
def setting(db_4x4):
    oracle = Oracle(db_4x4)

    def network(planes):
        """Perfect on a board that makes sense to it as (mover, opponent), top row first; otherwise blank."""
        keys, faults = checked_keys(oracle.board, planes[:, 0] - planes[:, 1])
        keys[list(faults)] = oracle.board.bottom
        labels = oracle.label_states(keys)
        return {"logits": labels.move_scores, "value": labels.values * 0.9}

    return network, {"suite": "quick", "oracle": oracle}


def options(report):
    return [warning["option"] for warning in report.data["warnings"]]


@pytest.mark.parametrize("encoding", ["planes:bottom", "opponent,mover", "first,second"])
def test_a_wrong_encoding_is_named_and_the_grade_is_unchanged(setting, encoding):
    network, where = setting
    report = grade(network, encoding=encoding, **where)
    assert options(report) == ["--encoding planes"]
    assert report.to_dict() == grade(network, encoding=encoding, check_wiring=False, **where).to_dict()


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
def test_a_wrong_value_convention_is_named(setting, change, option):
    network, where = setting

    def agent(planes):
        reply = network(planes)
        return reply | {"value": change(reply["value"], 1 - 2 * (planes.sum(axis=(1, 2, 3)) % 2))}

    assert options(grade(agent, encoding="planes", **where)) == ([option] if option else [])


@pytest.mark.parametrize("seed", range(8))
def test_quiet_for_an_agent_that_is_merely_weak(seed):
    weights = np.random.default_rng(seed).normal(size=(126, 8)) / 5

    def untrained(planes):
        outputs = planes.reshape(len(planes), -1) @ weights
        return outputs[:, :7], np.tanh(outputs[:, 7]) if seed % 2 else 1 / (1 + np.exp(outputs[:, 7]))

    assert grade(untrained, "tactics", encoding="mover,empty,opponent").warnings == []


def test_a_faint_but_confident_value_is_flagged_only_when_backwards():
    suite = packaged("quick")
    noise = np.random.default_rng(0).normal(size=len(suite))
    value = np.sign(0.3 * suite.labels.values + noise)
    assert 0.15 < np.corrcoef(value, suite.labels.values)[0, 1] < 0.25
    assert [warning["option"] for warning in value_warnings(suite, -value, Wiring())] == ["--value-side opponent"]
    assert not any(value_warnings(suite, other, Wiring()) for other in (value, np.sign(noise), -0.1 * value))


@pytest.mark.parametrize(("name", "digest"), [("standard-v1", "901330d82a610784"), ("quick-v1", "69f5397e3ff739c5")])
def test_the_balanced_suites_are_what_they_say(name, digest, oracle):
    suite = packaged(name)
    assert suite.digest == digest and len(set(suite.games.canonical.tolist())) == len(suite)
    assert np.bincount(suite.games.plies // 14 * 3 + suite.labels.values + 1).tolist() == [len(suite) // 9] * 9
    cheap = suite[(suite.games.plies < 12) | (suite.games.plies >= 20)]
    assert (oracle.label_states(cheap.games.states).move_scores == cheap.labels.move_scores).all()


def test_the_packaged_tactics_are_what_they_say(oracle):
    suite = packaged("tactics-v1")
    assert suite.digest == "85020ff59bb487ff"
    assert len(set(suite.games.canonical.tolist())) == len(suite) == 1200
    assert (threats_in(suite.games).wins.any(axis=1) == (suite.kinds == "take a win")).all()
    assert grade("random", suite).metrics["decisive_good_move_rate"].n == 1200
    late = suite[suite.games.plies >= 16]
    assert (oracle.label_states(late.games.states).move_scores == late.labels.move_scores).all()
