"""`label`, on observations as environments and networks hold them."""

import numpy as np
import pytest

from c4oracle.rl_eval import encode, label
from c4oracle.rl_eval.core.encodings import NAMED
from c4oracle.solver import InputError, Position, PositionError
from tests.support import WON_IN_17, WON_IN_17_MOVE_SCORES

POSITIONS = [WON_IN_17, "", "4", "1212121", "111111", "44535"]
PLANES = encode(POSITIONS, "planes")


@pytest.fixture(scope="module")
def scores(oracle):
    return oracle.label(POSITIONS, moves=False).scores.tolist()


def scores_of(observations, encoding):
    return label(observations, encoding=encoding, moves=False).scores.tolist()


@pytest.mark.parametrize("encoding", [*NAMED, "planes:bottom", "signed-first:transposed", "first,second,mover@1:last"])
def test_every_encoding_gives_the_positions_own_labels(encoding, scores):
    assert scores_of(encode(POSITIONS, encoding), encoding) == scores


def test_the_moves_are_labelled_too():
    labels = label(PLANES[:1], encoding="planes")
    assert labels.move_scores[0].tolist() == WON_IN_17_MOVE_SCORES
    assert np.flatnonzero(labels.good[0]).tolist() == [3, 4]


@pytest.mark.parametrize(
    "observations",
    [PLANES.reshape(3, 2, 2, 6, 7), PLANES.reshape(6, 84), PLANES.tolist(), list(PLANES), PLANES.astype(bool)],
    ids=["a rollout", "flat", "nested lists", "a list of arrays", "booleans"],
)
def test_other_shapes_of_the_same_batch(observations, scores):
    assert scores_of(observations, "planes") == scores


def test_a_plane_axis_may_be_there_or_not(scores):
    assert scores_of(encode(POSITIONS, "signed"), "canonical") == scores
    assert scores_of(encode(POSITIONS, "canonical"), "signed") == scores


def test_kaggles_board_may_be_a_grid(scores):
    assert scores_of(encode(POSITIONS, "kaggle").reshape(-1, 6, 7), "kaggle") == scores


def test_one_observation_is_a_batch_of_one():
    assert scores_of(PLANES[0], "planes") == [7]


def test_an_empty_batch_has_no_labels():
    assert scores_of([], "planes") == []
    assert scores_of(PLANES[:0], "planes") == []


def test_pettingzoos_own_observations(oracle):
    env = pytest.importorskip("pettingzoo.classic.connect_four_v3").env()
    env.reset()
    seen = []
    for action in (3, 3, 4):
        env.step(action)
        seen.append(env.last()[0])
    assert scores_of(seen, "pettingzoo") == oracle.label(["4", "44", "445"]).scores.tolist()


@pytest.mark.slow
def test_pytorch_tensors(scores):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(PLANES, requires_grad=True)
    assert scores_of(tensor, "planes") == scores
    assert scores_of(list(tensor.bfloat16()), "planes") == scores


def test_another_board(oracle_4x4):
    labels = label(encode(["12"], "planes", "4x4"), encoding="planes", board="4x4")
    assert labels.move_scores.tolist() == oracle_4x4.label(["12"]).move_scores.tolist()


@pytest.mark.parametrize("encoding", ["planes:bottom", "first,second", "opponent,mover"])
def test_a_wrong_encoding_is_refused_at_its_row(encoding):
    with pytest.raises(PositionError, match=r"board \d"):
        label(PLANES, encoding=encoding)


def test_planes_are_not_taken_for_a_rollout_of_boards():
    with pytest.raises(InputError):
        label(PLANES)


def test_a_shape_that_does_not_fit_is_named():
    with pytest.raises(InputError, match=r"shape \(6, 7, 2\), but the batch has shape \(6, 2, 6, 7\)"):
        label(PLANES, encoding="pettingzoo")


def test_move_strings_and_positions_are_labelled_too():
    assert label(["4", Position.from_moves("")], weak=True).values.tolist() == [-1, 1]
