"""Data sets: what they hold, and what their parts never share."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import sample
from c4oracle.solver import InputError, game_for


@pytest.fixture(scope="module", params=[(), ("random", "lookahead:2")], ids=["uniform", "played"])
def options(request, oracle_6x4):
    choice = {"min_ply": 6, "max_ply": 18, "players": request.param, "balance": True}
    return choice | {"encoding": "planes", "seed": 0, "oracle": oracle_6x4}


@pytest.fixture(scope="module")
def written(options, tmp_path_factory):
    return sample(tmp_path_factory.mktemp("sample") / "set.npz", 600, split=(80, 10, 10), mirror=True, **options).rows


@pytest.fixture
def parts(written):
    return [dict(np.load(path)) for path in written]


def test_the_parts_have_their_shares(written, parts):
    assert [path.rpartition("/")[2] for path in written] == ["set.train.npz", "set.validation.npz", "set.test.npz"]
    assert [len(part["scores"]) for part in parts] == list(written.values())
    assert list(written.values()) == pytest.approx([960, 120, 120], abs=25)


def test_each_part_holds_its_own_mirror_images(parts, oracle_6x4):
    game = oracle_6x4.game
    for part in parts:
        states = oracle_6x4.states_of(part["moves"])
        assert set(states) == set(game.transform(states, game.symmetries[0]))


def test_no_position_is_repeated(parts, oracle_6x4):
    states = oracle_6x4.states_of(np.concatenate([part["moves"] for part in parts]))
    assert len(set(states)) == len(states)


def test_no_game_is_in_two_parts(parts):
    games = [set(part["game"]) for part in parts]
    assert sum(map(len, games)) == len(set().union(*games))


def test_the_labels_are_those_of_the_observations(parts, oracle_6x4):
    planes = parts[2]["observations"]
    assert oracle_6x4.label(planes[:, 0] - planes[:, 1]).move_scores.tolist() == parts[2]["move_scores"].tolist()


def test_a_set_is_seeded_and_balanced(options, tmp_path):
    sample(tmp_path / "one.jsonl", 90, **options)
    sample(tmp_path / "again.jsonl", 90, **options)
    text = (tmp_path / "one.jsonl").read_text()
    assert (tmp_path / "again.jsonl").read_text() == text
    assert sorted(json.loads(line)["value"] for line in text.splitlines()) == [-1] * 30 + [0] * 30 + [1] * 30


def test_too_few_positions_are_refused(oracle_6x4, tmp_path):
    with pytest.raises(InputError, match="found only 4 distinct"):
        sample(tmp_path / "few.csv", 10, max_ply=1, exclude_suites=False, oracle=oracle_6x4)


def test_uniform_positions_are_uniform():
    game = game_for("4x4")
    every_state = game.start(1)
    for _ in range(5):
        every_state = game.successors(every_state)
    drawn = game.uniform_states(5, 100 * len(every_state), np.random.default_rng(0))
    distinct, counts = np.unique(drawn, return_counts=True)
    assert distinct.tolist() == every_state.tolist()
    assert counts.var() == pytest.approx(100, rel=0.25)
