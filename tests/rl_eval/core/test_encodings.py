import numpy as np
import pytest

from c4oracle.rl_eval import encode
from c4oracle.rl_eval.core.encodings import NAMED, Encoding
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import InputError, game_for


def plane(*cells):
    array = np.zeros((6, 7), int)
    for row, action in cells:
        array[row, action] = 1
    return array


# After 445 the second player is to move.
FIRST = plane((5, 3), (5, 4))
SECOND = plane((4, 3))
EMPTY = 1 - FIRST - SECOND


@pytest.mark.parametrize(
    ("name", "expected", "dtype"),
    [
        ("canonical", SECOND - FIRST, "float32"),
        ("planes", [SECOND, FIRST], "float32"),
        ("pettingzoo", np.dstack([SECOND, FIRST]), "int8"),
        ("pgx", np.dstack([SECOND, FIRST]), "bool"),
        ("openspiel", [FIRST[::-1], SECOND[::-1], EMPTY[::-1]], "float32"),
        ("openspiel-egocentric", [FIRST[::-1], SECOND[::-1], EMPTY[::-1]], "float32"),
        ("kaggle", (FIRST + 2 * SECOND).ravel(), "int64"),
        ("lightzero", [SECOND, FIRST, np.full((6, 7), 2)], "float32"),
        ("first-to-move,first,second:transposed:float64", [0 * FIRST.T, FIRST.T, SECOND.T], "float64"),
        (
            "opponent,opponent@1,mover@1,mover@2,signed@9",
            [FIRST, plane((5, 3)), SECOND, 0 * FIRST, 0 * FIRST],
            "float32",
        ),
    ],
)
def test_observations(name, expected, dtype):
    (observation,) = encode(["445"], name)
    assert observation.dtype == dtype
    assert np.array_equal(observation, expected)


@pytest.mark.parametrize(
    "name",
    [*NAMED, "first,second,turn:last:transposed:flat:bottom", "signed-first,mover@1", "marks,last-move:scale=0.1"],
)
def test_decoding_and_spelling_round_trip(name):
    rng = np.random.default_rng(0)
    encoding = Encoding.parse(name)
    games = random_games(game_for("6x5"), rng.integers(25, size=200), rng)
    boards, fits = encoding.decode(encoding.encode(games), games.board)
    assert fits.all()
    assert np.array_equal(boards, games.cells())
    assert Encoding.parse(str(encoding)) == encoding


@pytest.mark.parametrize("name", ["", "mine,yours", "planes:sideways", "planes:squeeze", "canonical:bool", "mover@x"])
def test_bad_encodings(name):
    with pytest.raises(InputError):
        Encoding.parse(name)


def test_lightzeros_alphazero_networks_take_half_of_its_observation():
    assert np.array_equal(2 * encode(["445"], "lightzero-alphazero"), encode(["445"], "lightzero"))


def test_the_last_move_and_the_one_before():
    (planes,) = encode(["445"], "last-move,last-move@1,last-move@3")
    assert np.argwhere(planes).tolist() == [[0, 5, 4], [1, 4, 3]]


def test_the_playable_cells():
    (planes,) = encode(["1111112"], "playable,opponent-less-playable")
    assert np.argwhere(planes[0]).tolist() == [[4, 1], *([5, column] for column in range(2, 7))]
    assert planes[1, 4:, 1].tolist() == [-1, 1]


@pytest.mark.parametrize("name", ["planes:scale=0", "planes:scale=x", "pettingzoo:scale=0.5"])
def test_bad_scales(name):
    with pytest.raises(InputError, match="scale"):
        Encoding.parse(name)
