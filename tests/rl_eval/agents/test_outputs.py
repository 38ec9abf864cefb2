"""The forms in which real networks return their outputs."""

from collections import namedtuple

import numpy as np
import pytest

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.outputs import plain
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import game_for
from c4oracle.solver.board import STANDARD

LOGITS = np.array([0.0, 1, 2, 5, 2, 1, -1])
POLICY = np.exp(LOGITS) / np.exp(LOGITS).sum()
VALUE = 0.25
OPENINGS = [first + second for first in "1234567" for second in "1234567"]
COUNTS = [1, 2, 3, 7, 40]
"""Among them, the number of outputs and the number of moves."""


def rows(row, boards):
    return np.tile(row, (len(boards), 1))


def read(function, count=40, **settings):
    agent = CallableAgent(function, "agent", STANDARD, Wiring.of(settings))
    return agent.outputs(Games.of(game_for(STANDARD), OPENINGS[:count]))


@pytest.mark.parametrize("count", COUNTS)
def test_a_list_of_outputs_reads_like_a_tuple(count):
    reply = read(lambda boards: [rows(LOGITS, boards), rows([VALUE], boards)], count)
    assert (reply.logits == LOGITS).all()
    assert (reply.value == VALUE).all()


def test_a_list_of_outputs_for_one_position_reads_like_a_tuple():
    assert (read(lambda board: [LOGITS, VALUE], single=True).value == VALUE).all()


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("row", [LOGITS, LOGITS.tolist()])
def test_a_list_of_rows_is_one_output(count, row):
    assert read(lambda boards: [row for _ in boards], count).logits.shape == (count, 7)


@pytest.mark.parametrize("count", COUNTS)
def test_a_list_of_zeros_is_one_output(count):
    assert read(lambda boards: [0 for _ in boards], count).action.tolist() == [0] * count


def test_a_reused_buffer_is_read_at_each_call():
    buffer = np.zeros(7)

    def stones_by_column(board):
        buffer[:] = np.abs(board).sum(axis=0)
        return buffer

    expected = read(lambda boards: np.abs(boards).sum(axis=1))
    assert (read(stones_by_column, single=True).logits == expected.logits).all()


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("placeholder", [0, 0.0, None])
@pytest.mark.parametrize("form", [tuple, list, lambda parts: dict(zip(("logits", "value"), parts, strict=True))])
@pytest.mark.parametrize("output", [None, "logits"])
def test_a_placeholder_is_ignored(count, placeholder, form, output):
    reply = read(lambda boards: form([rows(LOGITS, boards), placeholder]), count, output=output)
    assert (reply.logits == LOGITS).all()
    assert reply.value is None
    assert reply.action is None


def test_a_placeholder_from_a_function_of_one_position_is_not_its_move():
    assert read(lambda board: (LOGITS, 0), single=True).action is None


def test_a_real_zero_from_a_function_of_one_position_is_kept():
    assert (read(lambda board: (LOGITS, 0.0), single=True).value == 0).all()


def test_one_value_for_a_whole_batch_is_refused():
    with pytest.raises(AgentError):
        read(lambda boards: (rows(LOGITS, boards), VALUE))


@pytest.mark.parametrize(
    ("policy_key", "row", "value_key"),
    [("pi", POLICY, "v"), ("pi", LOGITS, "v"), ("probs", POLICY, "values"), ("policy_logits", LOGITS, "value")],
)
@pytest.mark.parametrize("form", [dict, lambda **parts: namedtuple("Outputs", parts)(**parts)])
def test_usual_keys_are_understood(policy_key, row, value_key, form):
    def function(boards):
        return form(**{value_key: rows([VALUE], boards), policy_key: rows(row, boards)})

    reply = read(function, batch_size=16)
    assert np.allclose(reply.logits - reply.logits[:, :1], LOGITS)
    assert (reply.value == VALUE).all()


def test_q_values_are_not_taken_for_logits():
    assert (read(lambda boards: {"q_values": rows(LOGITS, boards)}).q == LOGITS).all()


def test_an_output_under_its_own_name_comes_before_other_keys():
    assert read(lambda boards: {"q": rows(LOGITS, boards), "pi": "a distribution"}).logits is None


def test_plain_outputs_read_the_same():
    torch = pytest.importorskip("torch")
    outputs = namedtuple("Outputs", "q v")

    def function(boards):
        return outputs(torch.tensor(rows(LOGITS, boards), requires_grad=True), torch.zeros(len(boards)).bfloat16())

    assert type(plain(function([0]))["q"]) is np.ndarray
    assert (read(lambda boards: plain(function(boards))).q == read(function).q).all()
