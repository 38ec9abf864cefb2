"""Users' agents of every kind, and their mistakes."""

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, grade, load_agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import game_for

LOGITS = np.log([1, 1, 1, 1, 4, 1, 1.0])  # prefers action 4


def reply(function, **settings):
    games = Games.of(game_for("7x6"), ["4", "44", "445"])
    return load_agent(function, **settings).reply(games, np.random.default_rng(0))


def for_each(boards, row):
    return np.tile(row, (len(boards), 1))


@pytest.mark.parametrize(
    ("function", "settings", "values"),
    [
        pytest.param(lambda b: (for_each(b, LOGITS), for_each(b, [0.5])), {}, [0.5] * 3, id="logits and value"),
        pytest.param(
            lambda b: (np.full(len(b), 0.75), for_each(b, np.exp(LOGITS) / 10)),
            {"value_range": "0,1"},
            [0.5] * 3,
            id="a chance of winning, and a policy",
        ),
        pytest.param(
            lambda b: {"logits": for_each(b, LOGITS), "value": [0.5] * len(b)},
            {"value_side": "first"},
            [-0.5, 0.5, -0.5],
            id="the first player's value",
        ),
        pytest.param(lambda b: (for_each(b, LOGITS), for_each(b, [0.7, 0.1, 0.2])), {}, [0.5] * 3, id="a wdl head"),
        pytest.param(
            lambda b: (for_each(b, LOGITS), for_each(b, np.log([2, 1, 7])), None),
            {"output": "logits,ldw,_"},
            [0.5] * 3,
            id="a head of logits, and an ignored output",
        ),
        pytest.param(
            lambda b: for_each(b, [0, 0, 0, 0, -0.5, 0, 0]),
            {"output": "q", "value_side": "opponent"},
            [0.5] * 3,
            id="the opponent's Q-values",
        ),
        pytest.param(lambda board: (4, 9.0), {"single": True, "clip": True}, [1] * 3, id="one at a time, clipped"),
        pytest.param(
            lambda b: {"action": [4] * len(b), "value": [0.5] * len(b)},
            {"batch_size": 2},
            [0.5] * 3,
            id="small batches",
        ),
    ],
)
def test_output_forms(function, settings, values):
    found = reply(function, **settings)
    assert found.value == pytest.approx(values)
    assert found.action_probabilities(np.ones((3, 7), bool)).argmax(axis=1).tolist() == [4] * 3


def test_an_agent_with_only_values_looks_one_ply_ahead():
    agent = load_agent(lambda boards: boards[:, :, 5].sum(axis=1) / 6)  # likes its own stones in column 6
    assert agent.move("") == 5
    assert agent.move("121212") == 0


def fails_on_44(boards):
    if (np.count_nonzero(boards, axis=(1, 2)) == 2).any():
        raise RuntimeError("boom")
    return np.zeros(len(boards))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda b: np.zeros((len(b), 6)), r"at position 4: its logits has shape \(3, 6\), not \(3, 7\)"),
        (lambda b: np.array([0, np.nan, 0]), "at position 44: its value is NaN"),
        (lambda b: np.array([0, 0, 3.0]), "at position 445: its value is 3, outside .* --value-range"),
        (lambda b: {"policy": for_each(b, -LOGITS)}, "--output logits"),
        (lambda b: {"action": [0.5] * 3}, "not a whole number"),
        (lambda b: {"guess": 1}, "use value, q, logits"),
        (lambda b: None, "array of numbers was expected"),
        (lambda b: (for_each(b, LOGITS), for_each(b, LOGITS)), "--output"),
        (fails_on_44, r"at position 44: it raised RuntimeError: boom \(.*test_users_agents.py, line .*--encoding"),
    ],
)
def test_mistakes_name_the_position_and_the_fix(function, message):
    with pytest.raises(AgentError, match=message):
        reply(function)


def test_a_single_agent_that_reuses_its_array_is_read_at_each_reply():
    reused = np.zeros(1)

    def count_stones(board):
        reused[0] = np.count_nonzero(board)
        return {"action": reused}

    assert reply(count_stones, single=True).action.tolist() == [1, 2, 3]


def test_a_batched_agent_that_reuses_its_array_is_read_at_each_reply():
    reused = np.zeros(1)

    def count_stones(boards):
        reused[0] = np.count_nonzero(boards)
        return reused

    agent = load_agent(count_stones)
    replies = [agent.arrays(Games.of(game_for("7x6"), [moves])) for moves in ("4", "44")]
    assert np.ravel(replies).tolist() == [1, 2]


def test_an_exit_in_a_constructor_is_an_agent_error():
    class Quitter:
        def __init__(self):
            raise SystemExit(0)

    with pytest.raises(AgentError, match="raised SystemExit"):
        load_agent(Quitter)


def test_a_function_given_a_mask_is_not_a_kaggle_function():
    assert load_agent(lambda boards, second: second.argmax(axis=1), mask="bool").move("111111") == 1


@pytest.fixture
def agent_file(tmp_path):
    path = tmp_path / "my agent.py"
    path.write_text(
        "def batch(x): return {'action': [x.shape[1]] * len(x)}\n"
        "def act(obs, config): return obs.mark + config['columns'] - 7 + obs['board'][38] * 2\n"
    )
    return path


@pytest.mark.slow
def test_a_bare_file_is_a_kaggle_agent(agent_file):
    assert [load_agent(agent_file).move(moves) for moves in ("", "4", "14")] == [1, 4, 5]


@pytest.mark.slow
def test_an_agents_own_setting_comes_before_the_shared_one(agent_file):
    assert load_agent(f"{agent_file}:batch+encoding=planes", encoding="openspiel").move("") == 2


@pytest.mark.slow
def test_a_missing_name_lists_those_there_are(agent_file):
    with pytest.raises(AgentError, match="has no 'nope'; it has batch, act"):
        load_agent(f"{agent_file}:nope")


@pytest.mark.slow
def test_a_failing_import_names_its_line(agent_file):
    agent_file.write_text("1 / 0")
    with pytest.raises(AgentError, match=r"ZeroDivisionError.*line 1"):
        load_agent(agent_file)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def network(torch):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.5), torch.nn.Linear(84, 7))


@pytest.mark.slow
def test_a_module_is_left_in_its_mode(network):
    network.train()
    load_agent(network, encoding="planes").move("")
    assert network.training


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_module_its_state_dict_and_its_onnx_export_agree(torch, network, tmp_path):
    torch.save({"state_dict": network.state_dict()}, tmp_path / "net-9.pt")
    torch.onnx.export(network, (torch.zeros(7, 2, 6, 7),), tmp_path / "net-10.onnx", verbose=False)
    expected = grade(network, "tactics", encoding="planes").to_dict()
    reports = compare(tmp_path, "tactics", encoding="planes", model=network).reports
    assert [report.agent.rpartition("/")[2] for report in reports] == ["net-9.pt", "net-10.onnx"]
    for report in reports:
        assert report.to_dict() == pytest.approx(expected, abs=1e-5)
    with pytest.raises(AgentError, match="use --encoding"):
        load_agent(tmp_path / "net-10.onnx", encoding="pettingzoo")


@pytest.mark.slow
def test_weights_whose_model_is_named_by_text_run_in_a_worker(torch, tmp_path):
    (tmp_path / "net.py").write_text("from torch import nn\nnet = nn.Sequential(nn.Flatten(), nn.Linear(42, 7))")
    torch.save({"1.weight": torch.zeros(7, 42), "1.bias": torch.eye(7)[5]}, tmp_path / "net.pt")
    assert load_agent(tmp_path / "net.pt", model=f"{tmp_path}/net.py:net", output="logits").move("") == 5


@pytest.mark.slow
def test_a_pickled_model_is_never_loaded(torch, network, tmp_path):
    torch.save(network, tmp_path / "whole.pt")
    with pytest.raises(AgentError, match="pickled models are never loaded"):
        load_agent(tmp_path / "whole.pt", model=network)
