"""Matches, ratings and exploits, on boards small enough to be quick."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from c4oracle.rl_eval import exploit, ladder, match, review
from c4oracle.rl_eval.arena import blunders
from c4oracle.rl_eval.arena import match as matches
from c4oracle.rl_eval.arena.ladder import rating
from c4oracle.solver import InputError, Position


def leftmost(boards):
    return {"action": (boards[:, 0] == 0).argmax(axis=1)}


def play_from_openings(oracle):
    return match("perfect:ties=value", "lookahead:2", 60, openings=5, oracle=oracle)


@pytest.fixture(scope="module")
def from_openings(oracle_6x4):
    return play_from_openings(oracle_6x4)


def test_perfect_wins_a_won_game(oracle_6x4):
    assert match("perfect", "mcts:50", 40, first="b", openings=0, oracle=oracle_6x4).wins == 40


def test_only_the_weaker_side_blunders(from_openings):
    perfect = from_openings.sides["a"]
    lookahead = from_openings.sides["b"]
    assert perfect.won_starts_kept.estimate == 1
    assert perfect.first_blunder_ply is None
    assert lookahead.won_starts_kept.estimate < 1
    assert lookahead.first_blunder_ply.estimate >= 5


def test_each_opening_is_played_from_both_seats(from_openings):
    for one, other in zip(from_openings.records[::2], from_openings.records[1::2], strict=True):
        assert one.moves[:5] == other.moves[:5]
        assert one.first == other.second


def test_a_match_is_seeded(from_openings, oracle_6x4):
    assert play_from_openings(oracle_6x4).data == from_openings.data


@pytest.mark.parametrize(("method", "name"), [("save_games", "games.csv"), ("save_json", "games.json")])
def test_saved_games_can_be_reviewed(from_openings, oracle_6x4, tmp_path, method, name):
    getattr(from_openings, method)(tmp_path / name)
    reviewed = review(tmp_path / name, oracle=oracle_6x4).games
    for game, record in zip(reviewed, from_openings.records, strict=True):
        assert (game.moves, game.first, game.winner) == (record.moves, record.first, record.winner)


def test_an_illegal_move_forfeits(oracle_6x4):
    result = match(lambda boards: {"action": [0] * len(boards)}, leftmost, 4, oracle=oracle_6x4)
    assert result.losses == 4
    assert result.sides["a"].forfeits == 4
    assert result.sides["b"].forfeits == 0


def test_a_match_reports_its_progress_and_can_be_cancelled(oracle_6x4):
    stages = {}
    match("random", "random", 10, oracle=oracle_6x4, progress=lambda stage, *counts: stages.update({stage: counts}))
    assert stages == {"playing": (10, 10), "analysing": (10, 10)}
    with pytest.raises(ZeroDivisionError):
        match("random", "random", 10, oracle=oracle_6x4, progress=lambda *_: 1 / 0)


def test_odds_of_three_to_one_are_191_points():
    found = rating(opponents=np.array([100]), points=np.array([75]), games=np.array([100]), distinct_games=100)
    assert found.estimate == 291
    assert 200 < found.low < 230


@pytest.mark.slow
def test_the_ladder_puts_random_near_zero_and_perfect_above_it(oracle_4x4):
    weak = ladder("random", 200, oracle=oracle_4x4).elo
    strong = ladder("perfect", 200, oracle=oracle_4x4).elo
    assert abs(weak.estimate) < 40
    assert strong.low > weak.high


def test_exploit_finds_short_losses_that_replay(oracle_6x4):
    lines = exploit(leftmost, budget=500, oracle=oracle_6x4).lines
    assert {line.seat for line in lines} == {"first", "second"}
    for line in lines:
        seat = ["first", "second"].index(line.seat)
        moves = line.moves
        assert Position.from_moves(moves, "6x4").winner == 2 - seat
        assert len(moves) <= 10
        for ply in range(seat, len(moves), 2):
            assert int(moves[ply]) - 1 == Position.from_moves(moves[:ply], "6x4").legal_actions()[0]


def test_exploit_names_the_losing_move(oracle_6x4):
    for line in exploit(leftmost, seat="second", budget=500, oracle=oracle_6x4).lines:
        assert oracle_6x4.value(line.moves[: line.losing_move - 1]) >= 0
        assert oracle_6x4.value(line.moves[: line.losing_move]) == 1


def test_finding_nothing_within_a_budget_proves_nothing(oracle_6x4):
    result = exploit("perfect", seat="second", budget=300, oracle=oracle_6x4)
    assert result.lines == []
    assert "was found within the budget" in str(result)
    assert not result.seats["second"].proven


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "proven"),
    [
        ("perfect:ties=centre", True),
        ("perfect:ties=value", True),
        ("perfect:epsilon=0.000001", False),
        ("mcts:2000", False),
    ],
)
def test_exploit_proves_only_what_is_so(oracle_4x4, agent, proven):
    assert [seat.proven for seat in exploit(agent, oracle=oracle_4x4).seats.values()] == [proven, proven]


@pytest.fixture
def few_nodes(monkeypatch):
    monkeypatch.setattr(blunders, "NODES_ON_A_LARGE_BOARD", 10)


LATE_ON_8X6 = ("match", "random", "random", "--board", "8x6", "--games", 6, "--openings", 20, "--json", "-")


def test_an_analysis_out_of_reach_is_left_out_and_the_games_are_kept(few_nodes, run):
    result = run(*LATE_ON_8X6)
    assert result.stdout == run(*LATE_ON_8X6, "--no-analyse").stdout
    assert "not analysed: a position on 8x6 is out of reach of 10 nodes" in result.stderr
    assert "--openings" in result.stderr


def test_a_patient_user_gets_the_analysis(few_nodes, run):
    assert json.loads(run(*LATE_ON_8X6, "--analyse").stdout)["analysed"]


def test_an_analysis_within_reach_is_made(run):
    assert json.loads(run(*LATE_ON_8X6).stdout)["analysed"]


def test_no_analysis_is_left_out_on_the_standard_board(few_nodes):
    assert match("random", "random", 6, openings=16).analysed


def test_the_saved_json_is_the_data(oracle_6x4, tmp_path):
    result = play_from_openings(oracle_6x4)
    result.save_json(tmp_path / "match.json")
    assert (tmp_path / "match.json").read_text() == json.dumps(result.data, indent=1) + "\n"


def test_edited_records_are_what_is_saved(oracle_6x4, tmp_path):
    result = match("random", "random", 2, oracle=oracle_6x4)
    result.records[1] = replace(result.records[1], first="Ann")
    result.save_games(tmp_path / "games.csv")
    assert review(tmp_path / "games.csv", oracle=oracle_6x4).games[1].first == "Ann"


@pytest.mark.parametrize("name", ["games.csv", "games.jsonl", "games.npz"])
def test_games_are_saved_the_same_in_batches(from_openings, tmp_path, monkeypatch, name):
    def saved():
        from_openings.save_games(tmp_path / name)
        if name.endswith(".npz"):
            with np.load(tmp_path / name) as arrays:
                return {key: (array.dtype, array.tobytes()) for key, array in arrays.items()}
        return (tmp_path / name).read_bytes()

    whole = saved()
    monkeypatch.setattr(matches, "_RECORDS_AT_ONCE", 1)
    assert saved() == whole


def test_a_matchs_json_is_not_reviewed_on_another_board(from_openings, tmp_path):
    from_openings.save_json(tmp_path / "games.json")
    with pytest.raises(InputError, match="give --board 6x4"):
        review(tmp_path / "games.json")
