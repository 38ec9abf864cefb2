"""Predictions as people save them, and messages about their cells."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, load_suite
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.grading.predictions import read_predictions
from tests.rl_eval.readers.samples import saved

VALUES = [0.1, -0.2]
ROWS = [{"moves": "4453", "value": 0.1}, {"moves": "1276", "value": -0.2}]
Q_HEADER = ",".join(f"q_{move}" for move in range(1, 8))


def suite_of(text, oracle):
    with saved(text) as path:
        return load_suite(path, oracle=oracle)


@pytest.fixture(scope="module")
def suite(oracle):
    return suite_of("4453\n1276\n", oracle)


def reply_to(suite, content, **wiring):
    with saved(content) as path:
        return read_predictions(path, suite, Wiring(**wiring))


@pytest.mark.parametrize(
    "content",
    [
        "moves,value\n4453.0,0.1\n1276.0,-0.2\n",
        'moves,value\n4 4 5 3,0.1\n"[1, 2, 7, 6]",-0.2\n',
        "moves,value\nddec,10%\nabgf,\u22120.2\n",
        "moves,value\n3342,0.1\n0165,-0.2\n",
        "moves,value\n5344,0.1\n7612,-0.2\n",
        "Value;\n# run 3\n\nMoves;Value\n4453;0,1\n1276;-0,2\n",
        "Value of each position\nvalue\n0.1\n-0.2\n",
        "value\n0,1\n-0,2\n",
        "moves,value\n4453,0.1\nmoves,value\n1276,-0.2\n",
        ",moves,value\n0,4453,[0.1]\n1,1276,[-0.2]\n",
        json.dumps({"model": "net", "layers": [1, 2], "predictions": ROWS}),
        json.dumps({"moves": [4453, [1, 2, 7, 6]], "value": VALUES}),
        json.dumps({"moves": {"0": 4453.0, "1": 1276.0}, "value": {"0": 0.1, "1": "-0.2"}}),
    ],
)
def test_the_same_values_in_any_form(suite, content):
    assert reply_to(suite, content).value.tolist() == VALUES


@pytest.mark.parametrize("content", ["0.1\n-0.2\n", "0,1\n-0,2\n", "[0.1, -0.2]", '{"outputs": [0.1, -0.2]}'])
def test_a_lone_output_is_named_by_the_option(suite, content):
    assert reply_to(suite, content, output=("value",)).value.tolist() == VALUES


@pytest.mark.parametrize("cell", ["[0.5 0.  0. 0. 0. 0. 0.]", '"(0.5, 0, 0, 0, 0, 0, 0)"', "0,5;0;0;0;0;0;0"])
def test_a_list_in_a_cell(suite, cell):
    assert reply_to(suite, f"moves\tq\n4453\t{cell}\n1276\t{cell}\n").q[1].tolist() == [0.5, 0, 0, 0, 0, 0, 0]


def test_parquet(suite, tmp_path):
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table({"Moves": [4453, 1276], "value": VALUES, "logits": [list(range(7))] * 2})
    pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "out.parquet")
    reply = read_predictions(tmp_path / "out.parquet", suite, Wiring())
    assert reply.value.tolist() == VALUES
    assert reply.logits[0].tolist() == list(range(7))


def test_an_illegal_move_needs_no_number(oracle):
    reply = reply_to(suite_of("111111\n", oracle), f"{Q_HEADER}\n,0,0,0,0,0,-inf\n")
    assert reply.q[0].tolist() == [-np.inf, 0, 0, 0, 0, 0, -np.inf]


@pytest.mark.parametrize("content", ['{"q": [0, 0, 0, 1, 0, 0, 0]}', '{"q": [[0, 0, 0, 1, 0, 0, 0]]}'])
def test_one_object_for_one_position(oracle, content):
    assert reply_to(suite_of("44\n", oracle), content).q.argmax() == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("moves,value\n4453,\n1276,-0.2\n", "line 2 has an empty value cell"),
        ("moves,value\n4453,0\n1276,NaN\n", "line 3: the value cell is 'NaN', which is not a finite number"),
        ("moves,value\n4453,0\n1276,high\n", "line 3: the value cell is 'high', which is not a number"),
        ("moves,value\n4453,0\n1276,5\n", "line 3: its value is 5, outside the range -1 to 1.*--value-range"),
        ("moves,value\n4453,0,1\n1276,-0,2\n", "line 2: it has 3 cells, and the header 2"),
        ("moves,value\n4453,0\n1270,0\n", "line 3: the moves are '1270', but the suite has '1276' in that row[^-]*$"),
        ("moves,value\n4453,0\n0165,0\n", "line 3: the moves are '0165'"),
        ("moves,value\n4.45E+17,0\n1276,0\n", "line 2.*lost digits"),
        ("value\n0\n(0.25)\n", "line 3: the value cell is .*, which is not a number"),
        ("value,Value\n0,1\n0,1\n", "two columns named 'value'"),
        (f"{Q_HEADER}\n0,0,0,0,0,0,0\n0,0,,0,0,0,0\n", "line 3 has an empty q_3 cell"),
        ("q_1,q_2\n0,0\n0,0\n", "needs one for each move: q_1 to q_7"),
        ('{"q": [0, 0]}\n{"q": [0, 0]}\n', "line 1: the q cell has 2 numbers, not 7"),
        ('{"wdl": [1, 0, 0]}\n{"wdl": [1, null, 0]}\n', "line 2: number 2 of the wdl cell is nan"),
        ('[{"value": 0}, {"note": 0}]', "row 2 has an empty value cell"),
        ("policy\n1 0 0 0 0 0 0\n1 -1 0 0 0 0 0\n", "line 3: number 2 of the policy cell is -1, which is negative"),
        ("action\n3\n0.5\n", "line 3: the action cell is '0.5', which is not a whole number"),
        (json.dumps({"a": ROWS, "b": ROWS}), "predictions under 'a' and 'b'"),
    ],
)
def test_a_message_names_the_cell(suite, content, message):
    with pytest.raises(AgentError, match=message):
        reply_to(suite, content)
