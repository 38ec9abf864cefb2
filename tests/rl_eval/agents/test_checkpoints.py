"""Checkpoints as agents: stored, damaged and packaged."""

import shutil

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, exploit, load_agent
from c4oracle.rl_eval.agents.checkpoints import FORMAT, Checkpoint
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.solver import InputError, game_for
from tests.support import FIXTURES

RUN = FIXTURES / "run-format-1"
TABLE = RUN / "checkpoint-001.c4ckpt"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "changed.c4ckpt"


def damaged_at(data, place):
    """Cut short at one place in five, and with a bit flipped at the others."""
    if place % 5 == 0:
        return data[:place]
    flipped = bytearray(data)
    flipped[place] ^= 1 << (place % 8)
    return flipped


def test_a_damaged_checkpoint_is_refused_or_right(path):
    data = TABLE.read_bytes()
    true_values = load_agent(TABLE).values.tolist()
    refused = 0
    for place in np.random.default_rng(0).integers(len(data), size=150).tolist():
        path.write_bytes(damaged_at(data, place))
        try:
            agent = load_agent(path)
        except AgentError:
            refused += 1
        else:
            assert agent.values.tolist() == true_values
    assert refused > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": FORMAT + 1}, "upgrade it"), ({"games": "many"}, "damaged"), ({"settings": 3}, "damaged")],
)
def test_facts_that_cannot_be_used_are_refused(path, change, message):
    facts, arrays = Checkpoint.load(TABLE)
    Checkpoint(facts | change, arrays).save(path)
    with pytest.raises(AgentError, match=message):
        load_agent(path)


def test_a_pickled_array_is_refused(path):
    facts, arrays = Checkpoint.load(TABLE)
    Checkpoint(facts, arrays | {"weights/keys": np.array([{}], object)}).save(path)
    with pytest.raises(AgentError, match="damaged"):
        load_agent(path)


def test_a_folder_may_have_a_built_ins_name(tmp_path, monkeypatch):
    shutil.copytree(RUN, tmp_path / "alphazero")
    monkeypatch.chdir(tmp_path)
    assert load_agent("alphazero").training["games"] == 16


@pytest.mark.slow
@pytest.mark.parametrize("model", ["shallow", "convolutional", "residual"])
def test_format_1_networks_give_their_stored_outputs(model):
    pytest.importorskip("torch")
    fixture = FIXTURES / f"{model}-format-1.c4ckpt"
    stored_outputs = Checkpoint.load(fixture).facts["outputs_after_1223"]
    agent = load_agent(fixture)
    reply = agent.reply(Games.of(game_for(agent.board), ["1223"]), np.random.default_rng(0))
    assert [*reply.preference[0], *reply.value] == pytest.approx(stored_outputs, abs=1e-4)


@pytest.mark.slow
def test_the_packaged_generations_rise_and_search_helps():
    names = ["alphazero:1", "alphazero:2", "alphazero:3", "alphazero:4", "alphazero:4+simulations=30"]
    rates = {report.agent: report.metrics[HEADLINE].estimate for report in compare(names, "quick").reports}
    assert list(rates.values()) == sorted(rates.values())
    assert rates["alphazero:4"] > 0.75


@pytest.mark.slow
def test_the_first_generation_can_be_beaten():
    assert exploit("alphazero:1", seat="first", lines=1).lines


def test_there_are_four_generations():
    with pytest.raises(InputError, match="from 1 to 4"):
        load_agent("alphazero:5")
