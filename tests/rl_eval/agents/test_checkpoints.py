"""Checkpoints as agents: stored, damaged and packaged."""

import shutil

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, exploit, grade, load_agent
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


@pytest.mark.parametrize("name", ["alphazero", "reference"])
def test_a_folder_may_have_a_built_ins_name(name, tmp_path, monkeypatch):
    shutil.copytree(RUN, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert load_agent(name).training["games"] == 16


def test_an_empty_folder_that_hides_a_built_in_says_how_to_reach_it(tmp_path, monkeypatch):
    (tmp_path / "reference").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AgentError, match="write reference:temperature=0"):
        load_agent("reference")
    assert load_agent("reference:temperature=0").move("121212") == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["shallow-format-1", "convolutional-format-1", "residual-format-1", "run-of-supervised/checkpoint-001"]
)
def test_stored_networks_give_their_stored_outputs(name):
    pytest.importorskip("torch")
    fixture = FIXTURES / f"{name}.c4ckpt"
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


@pytest.mark.slow
def test_reference_is_as_strong_as_the_manual_says():
    standard, hard = (grade("reference", suite) for suite in ("standard", "hard"))
    assert standard.metrics[HEADLINE].estimate == pytest.approx(0.957, abs=0.001)
    assert standard.metrics["value_mse"].estimate == pytest.approx(0.081, abs=0.001)
    assert hard.metrics[HEADLINE].estimate == pytest.approx(0.837, abs=0.001)
    assert not standard.diagnoses


@pytest.mark.slow
def test_the_first_mistake_of_reference():
    seat = exploit("reference", seat="first", lines=1, budget=400).data["seats"]["first"]
    assert seat["first_mistake"] == "44442"
    assert [level["mistakes"] for level in seat["tree"]] == [0, 0, 1, 0]


def test_reference_takes_its_named_encoding_and_gives_three_outputs():
    empty_board = np.zeros((1, 2, 6, 7), np.float32)
    outputs = load_agent("reference").function(empty_board)
    assert {name: each.shape for name, each in outputs.items()} == {"logits": (1, 7), "value": (1,), "q": (1, 7)}
    assert outputs["logits"].argmax() == 3


def test_reference_has_no_generations():
    with pytest.raises(AgentError, match="no agent 'reference:1': write"):
        load_agent("reference:1")


def test_reference_plays_only_on_the_standard_board(oracle_4x4):
    with pytest.raises(AgentError, match="play on 7x6, not 4x4"):
        load_agent("reference", oracle_4x4)
