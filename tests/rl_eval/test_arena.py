"""Matches, ratings, exploits, reviews and samples, on boards small enough to be quick."""

import json

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import exploit, grade, ladder, match, review, sample
from c4oracle.rl_eval.arena.ratings import rating
from c4oracle.solver import Board, InputError, Position
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.uniform import uniform_keys
from tests import naive


@pytest.fixture(scope="module")
def small():
    return Oracle(board="6x4")  # the second player wins


def leftmost(boards):
    return {"action": (boards[:, 0] == 0).argmax(axis=1)}


def test_perfect_never_gives_up_value(small, tmp_path):
    assert match("perfect", "mcts:50", 40, first="b", oracle=small).wins == 40
    result = match("perfect:ties=value", "lookahead:2", 60, openings=5, oracle=small)
    own, other, records = result.data["sides"]["a"], result.data["sides"]["b"], result.data["records"]
    assert own["won_starts_kept"]["estimate"] == 1 > other["won_starts_kept"]["estimate"]
    assert own["first_blunder_ply"] is None and other["first_blunder_ply"]["estimate"] >= 5
    assert all(
        a["moves"][:5] == b["moves"][:5] and a["first"] == b["second"]
        for a, b in zip(records[::2], records[1::2], strict=True)
    )
    assert result.data == match("perfect:ties=value", "lookahead:2", 60, openings=5, oracle=small).data
    result.save_games(tmp_path / "games.csv")
    result.save_json(tmp_path / "games.json")
    for name in ("games.csv", "games.json"):
        games = review(tmp_path / name, oracle=small).data["games"]
        assert [(g["moves"], g["first"], g["winner"]) for g in games] == [
            (r["moves"], r["first"], r["winner"]) for r in records
        ]


def test_an_illegal_move_forfeits(small):
    result = match(lambda boards: {"action": [0] * len(boards)}, leftmost, 4, oracle=small)
    assert (result.losses, result.data["sides"]["a"]["forfeits"], result.data["sides"]["b"]["forfeits"]) == (4, 4, 0)


def test_ratings(db_4x4):
    found = rating(np.array([100]), np.array([75]), np.array([100]))
    assert found.estimate == 291 and 200 < found.low < 230  # odds of 3 to 1 are 191 points
    oracle = Oracle(db_4x4)
    weak, strong = (ladder(name, 200, oracle=oracle).elo for name in ("random", "perfect"))
    assert abs(weak.estimate) < 40 and strong.low > weak.high


def test_exploit_finds_replayable_losses(small):
    lines = exploit(leftmost, budget=500, oracle=small).lines
    assert {line["seat"] for line in lines} == {"first", "second"}
    for line in lines:
        seat, moves = ["first", "second"].index(line["seat"]), line["moves"]
        assert Position.from_moves(moves, "6x4").winner == 2 - seat and len(moves) <= 10
        for ply in range(seat, len(moves), 2):
            assert int(moves[ply]) - 1 == Position.from_moves(moves[:ply], "6x4").legal_actions()[0]
        if seat == 1:
            assert small.value(moves[: line["losing_move"] - 1]) >= 0 < small.value(moves[: line["losing_move"]])
    safe = exploit("perfect", seat="second", budget=300, oracle=small)
    assert not safe.lines and "none found within the budget" in str(safe) and not safe.data["seats"]["second"]["proven"]


def test_exploit_proves_only_what_is_so(db_4x4):
    def proven(agent):
        return [seat["proven"] for seat in exploit(agent, oracle=Oracle(db_4x4)).data["seats"].values()]

    assert proven("perfect:ties=centre") == proven("perfect:ties=value") == [True, True]
    assert proven("perfect:epsilon=0.000001") == proven("mcts:2000") == [False, False]


def test_own_positions(small):
    assert grade(leftmost, "own", oracle=small).data["suite"]["positions"] > 100


def episode(actions, last_status="DONE"):
    steps = [[{"action": 0, "status": "ACTIVE"}, {"action": 0, "status": "INACTIVE"}]]
    for ply, action in enumerate(actions):
        mover = {"action": action, "status": last_status if ply + 1 == len(actions) else "INACTIVE"}
        steps.append([mover, {"action": 0, "status": "ACTIVE"}][:: (-1) ** ply])
    return {"configuration": {"columns": 6, "rows": 4}, "info": {"TeamNames": ["<b>Ann", "Bo"]}, "steps": steps}


def test_review(small, tmp_path):
    (tmp_path / "won.json").write_text(json.dumps(episode([0, 1, 0, 1, 0, 1, 0])))
    (tmp_path / "forfeit.json").write_text(json.dumps(episode([0, 9], "INVALID"), indent=1))
    result = review([tmp_path / "won.json", tmp_path / "forfeit.json", "33"], oracle=small)
    won, forfeit, unfinished = result.data["games"]
    assert (won["moves"], won["winner"], won["losing_move"]) == ("1212121", 1, 6)
    assert [move["verdict"] for move in won["plies"][5:]] == ["blunder", "best"] and won["plies"][5][
        "best_columns"
    ] == [1]
    assert (forfeit["moves"], forfeit["winner"], forfeit["forfeit"], unfinished["finished"]) == ("1", 1, True, False)
    assert [(player["name"], player["moves"]) for player in result.data["players"][:2]] == [("<b>Ann", 5), ("Bo", 3)]
    result.save_html(tmp_path / "review.html")
    assert (
        "&lt;b&gt;Ann" in (tmp_path / "review.html").read_text()
        and "<b>Ann" not in (tmp_path / "review.html").read_text()
    )
    with pytest.raises(InputError, match="--board 6x4"):
        review(tmp_path / "won.json")


def test_uniform_positions_are_uniform():
    board, keys = Board(4, 4), naive.whole_4x4()[0]
    wanted = np.sort(keys[bitboards.plies(board, keys) == 5])
    drawn, counts = np.unique(uniform_keys(board, 5, 100 * len(wanted), np.random.default_rng(0)), return_counts=True)
    assert (drawn == wanted).all() and counts.var() == pytest.approx(100, rel=0.25)


@pytest.mark.parametrize("players", [(), ("random", "lookahead:2")])
def test_sample(small, tmp_path, players):
    options = {"min_ply": 6, "max_ply": 18, "players": players, "balance": True, "encoding": "planes", "oracle": small}
    written = sample(tmp_path / "set.npz", 600, split=(80, 10, 10), mirror=True, **options)
    parts = [dict(np.load(tmp_path / f"set.{name}.npz")) for name in ("train", "validation", "test")]
    assert [len(part["scores"]) for part in parts] == list(written.values()) == pytest.approx([960, 120, 120], abs=25)
    keys = [small.states_of(part["moves"]) for part in parts]
    assert all(set(part) == set(bitboards.mirrored(small.board, part)) for part in keys)
    assert len(set(np.concatenate(keys))) == sum(map(len, keys))
    assert sum(len(set(part["game"])) for part in parts) == len(set(np.concatenate([part["game"] for part in parts])))
    boards = parts[2]["observations"][:, 0] - parts[2]["observations"][:, 1]
    assert (small.label(boards).move_scores == parts[2]["move_scores"]).all()
    for name in ("a.jsonl", "b.jsonl"):
        sample(tmp_path / name, 90, **options)
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()
    assert (
        sorted(json.loads(line)["value"] for line in (tmp_path / "a.jsonl").open()) == [-1] * 30 + [0] * 30 + [1] * 30
    )
    with pytest.raises(InputError, match="found only 4 distinct"):
        sample(tmp_path / "few.csv", 10, max_ply=1, oracle=small)
