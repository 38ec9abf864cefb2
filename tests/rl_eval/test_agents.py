"""Users' agents of every kind, and their mistakes."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, grade, load_agent, load_report
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.suites.loading import export_suite
from c4oracle.rl_eval.suites.suite import packaged
from c4oracle.solver import Board, InputError
from tests.support import FIXTURES

LOGITS = np.log([1, 1, 1, 1, 4, 1, 1.0])


def reply(function, moves=("4", "44", "445"), **settings):
    return load_agent(function, **settings).reply(Games.of(Board(), moves), np.random.default_rng(0))


def rows(boards, row):
    return np.tile(row, (len(boards), 1))


@pytest.mark.parametrize(
    ("function", "settings", "values"),
    [
        (lambda b: (rows(b, LOGITS), rows(b, [0.5])), {}, [0.5] * 3),
        (lambda b: (np.full(len(b), 0.75), rows(b, np.exp(LOGITS) / 10)), {"value_range": "0,1"}, [0.5] * 3),
        (lambda b: {"logits": rows(b, LOGITS), "value": [0.5] * len(b)}, {"value_side": "first"}, [-0.5, 0.5, -0.5]),
        (lambda b: (rows(b, LOGITS), rows(b, [0.7, 0.1, 0.2])), {}, [0.5] * 3),
        (lambda b: (rows(b, LOGITS), rows(b, np.log([2, 1, 7])), None), {"output": "logits,ldw,_"}, [0.5] * 3),
        (lambda b: rows(b, [0, 0, 0, 0, -0.5, 0, 0]), {"output": "q", "value_side": "opponent"}, [0.5] * 3),
        (lambda board: (4, 9.0), {"single": True, "clip": True}, [1] * 3),
        (lambda b: {"action": [4] * len(b), "value": [0.5] * len(b)}, {"batch_size": 2}, [0.5] * 3),
    ],
)
def test_output_forms(function, settings, values):
    found = reply(function, **settings)
    assert found.value == pytest.approx(values)
    assert found.action_probabilities(np.ones((3, 7), bool)).argmax(axis=1).tolist() == [4] * 3


def test_an_agent_with_only_values_looks_one_ply_ahead():
    agent = load_agent(lambda boards: boards[:, :, 5].sum(axis=1) / 6)  # likes its own stones in column 6
    assert [agent.move(moves) for moves in ("", "121212")] == [5, 0]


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
        (lambda b: {"policy": rows(b, -LOGITS)}, "--output logits"),
        (lambda b: {"action": [0.5] * 3}, "not a whole number"),
        (lambda b: {"pi": 1}, "use value, q, logits"),
        (lambda b: None, "array of numbers was expected"),
        (lambda b: (rows(b, LOGITS), rows(b, LOGITS)), "--output"),
        (fails_on_44, r"at position 44: it raised RuntimeError: boom \(.*test_agents.py, line .*--encoding"),
    ],
)
def test_mistakes_name_the_position_and_the_fix(function, message):
    with pytest.raises(AgentError, match=message):
        reply(function)


def test_files_and_kaggle_agents(tmp_path):
    path = tmp_path / "my agent.py"
    path.write_text(
        "def batch(x): return {'action': [x.shape[1]] * len(x)}\n"
        "def act(obs, config): return obs.mark + config['columns'] - 7 + obs['board'][38] * 2\n"
    )
    assert [load_agent(path).move(moves) for moves in ("", "4", "14")] == [1, 4, 5]
    assert load_agent(f"{path}:batch+encoding=planes", encoding="openspiel").move("") == 2
    with pytest.raises(AgentError, match="has no 'nope'; it has batch, act"):
        load_agent(f"{path}:nope")
    path.write_text("1 / 0")
    with pytest.raises(AgentError, match=r"ZeroDivisionError.*line 1"):
        load_agent(path)


@pytest.mark.filterwarnings("ignore")
def test_pytorch_state_dicts_folders_and_onnx_agree(tmp_path):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("onnx")
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.5), torch.nn.Linear(84, 7))
    torch.save({"state_dict": net.state_dict()}, tmp_path / "net-9.pt")
    torch.onnx.export(net, (torch.zeros(5, 2, 6, 7),), tmp_path / "net-10.onnx", dynamo=False)
    net.train()
    expected = grade(net, "tactics", encoding="planes").to_dict()
    assert net.training
    reports = compare(tmp_path, "tactics", encoding="planes", model=net).reports
    assert [report.agent.rpartition("/")[2] for report in reports] == ["net-9.pt", "net-10.onnx"]
    assert all(report.to_dict() == pytest.approx(expected, abs=1e-5) for report in reports)
    with pytest.raises(AgentError, match="use --encoding"):
        load_agent(tmp_path / "net-10.onnx", encoding="pettingzoo")
    torch.save(net, tmp_path / "whole.pt")
    with pytest.raises(AgentError, match="pickled models are never loaded"):
        load_agent(tmp_path / "whole.pt", model=net)


@pytest.mark.parametrize("extension", ["jsonl", "csv", "npz"])
def test_predictions(tmp_path, extension):
    suite, path = packaged("tactics"), tmp_path / f"predictions.{extension}"
    export_suite(suite, tmp_path / "suite.jsonl", encoding="kaggle")
    moves = [json.loads(line)["moves"] for line in (tmp_path / "suite.jsonl").read_text().splitlines()]

    def write(moves, values, logits):
        table = list(zip(moves, values.tolist(), logits.tolist(), strict=False))
        if extension == "npz":
            np.savez(path, moves=moves, value=values[: len(moves)], logits=logits[: len(moves)])
        elif extension == "jsonl":
            path.write_text("".join(json.dumps({"moves": m, "value": v, "logits": q}) + "\n" for m, v, q in table))
        else:
            header = "Moves;Value;" + ";".join(f"logits_{column}" for column in range(1, 8))
            path.write_text("\n".join([header, *(";".join(map(str, [m, v, *q])) for m, v, q in table)]))

    write(moves, suite.labels.values * 1.0, suite.labels.move_scores)
    flat = grade(predictions=path, suite="tactics").to_dict()
    assert (flat["perfect_move_rate"], flat["value_mse"]) == (1, 0)
    for wrong, message in ((moves[::-1], "but the suite has"), (moves[:-1], "1,199 rows")):
        write(wrong, suite.labels.values * 1.0, suite.labels.move_scores)
        with pytest.raises(AgentError, match=message):
            grade(predictions=path, suite="tactics")


def test_reports_are_saved_and_checked(tmp_path):
    agent = load_agent("lookahead:2", name="<script>$x$\x1b")
    report = grade(agent, "tactics")
    report.save_json(tmp_path / "report.json")
    assert load_report(tmp_path / "report.json").data == report.data
    assert report.unmet("missed_win_rate==0", "good_move_rate.low>10%") == []
    assert len(report.unmet("decisive_good_move_rate>=0.99")) == 1
    with pytest.raises(InputError, match="no metric"):
        report.unmet("goodness>1")
    for result in (report, compare([agent, "random"], "tactics")):
        result.save_html(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text()
        assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page.replace("http-equiv", "")
        assert "\x1b" not in str(result) and len(str(result).splitlines()) <= 30


def test_a_format_1_report_still_opens(tmp_path):
    report = load_report(FIXTURES / "report-format-1.json")
    report.save_html(tmp_path / "report.html")
    assert report.to_dict()["good_move_rate"] == pytest.approx(2 / 7) and "good_move_rate" in str(report)
