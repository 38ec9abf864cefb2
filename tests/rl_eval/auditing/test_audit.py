"""Each usual bug is named first, and a sound run gets no diagnosis."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import audit, encode, load_suite
from c4oracle.solver import InputError
from tests.rl_eval.auditing.self_play import self_play
from tests.support import FIXTURES

LONG_GAMES = {"games": 400, "opening": 30}
"""So that some are drawn."""


def audited(rows, oracle, **changes):
    arrays = {"observations": rows["board"], "policy": rows["pi"], "value": rows["z"], "game": rows["game"]} | changes
    return audit(**arrays, oracle=oracle)


def sides(rows):
    return 1 - 2 * (np.count_nonzero(rows["board"], axis=(1, 2)) % 2)


def mirrored(rows, board=True, policy=True):
    images = {
        "board": rows["board"][:, :, ::-1] if board else rows["board"],
        "pi": rows["pi"][:, ::-1] if policy else rows["pi"],
    }
    return {name: np.concatenate([array, images.get(name, array)]) for name, array in rows.items()}


def shuffled(rows):
    order = np.random.default_rng(0).permutation(len(rows["z"]))
    return {name: array[order] for name, array in rows.items()} | {"game": None}


def changed(**makers):
    return lambda rows: rows | {name: make(rows) for name, make in makers.items()}


BUGS = {
    "the backup keeps its sign": ({"bug": "backup's sign"}, dict, "plays_to_lose", "avoids wins"),
    "so, with sharp priors": ({"bug": "backup's sign", "sharpness": 0.3}, dict, "plays_to_lose", "avoids wins"),
    "the opponent's result": ({}, changed(z=lambda rows: -rows["z"]), "value_side", "opponent's"),
    "so, from 0 to 1": ({}, changed(z=lambda rows: (1 - rows["z"]) / 2), "value_side", "opponent's"),
    "the first player's result": ({}, changed(z=lambda rows: rows["z"] * sides(rows)), "value_side", "first player's"),
    "only the board is mirrored": ({}, lambda rows: mirrored(rows, policy=False), "policy_misaligned", "mirror"),
    "only the policy is mirrored": ({}, changed(pi=lambda rows: rows["pi"][:, ::-1]), "policy_misaligned", "mirror"),
    "a shifted policy": (
        {},
        changed(pi=lambda rows: np.roll(rows["pi"], 1, axis=1)),
        "policy_misaligned",
        "to the right",
    ),
    "the policy before": ({}, changed(pi=lambda rows: np.roll(rows["pi"], 1, axis=0)), "policy_misaligned", "policy"),
    "the policy after": ({}, changed(pi=lambda rows: np.roll(rows["pi"], -1, axis=0)), "policy_misaligned", "policy"),
    "no mask": ({}, changed(pi=lambda rows: rows["pi"] + 0.05), "policy_misaligned", "no room"),
    "a missed diagonal": ({"bug": "no rising diagonal"}, dict, "rules", "rising diagonal"),
    "a vertical flip": (
        {},
        changed(board=lambda rows: np.where(rows["game"][:, None, None] % 2, rows["board"][:, ::-1], rows["board"])),
        "rules",
        "floats",
    ),
    "a draw is a loss": ({"bug": "draw is a loss", **LONG_GAMES}, dict, "draw_value", "a win"),
}
BUGS_IN_WHOLE_GAMES = {
    "a finished game's sign": ({"bug": "result's sign"}, dict, "value_side", "opponent's"),
    "a full board comes first": ({"bug": "full board first", **LONG_GAMES}, dict, "rules", "on the last move"),
    "lines wrap": ({"bug": "wraps"}, dict, "rules", "wraps round"),
    "three win": ({"bug": "three win"}, dict, "rules", "no line"),
    "both get the winner's result": ({}, changed(z=lambda rows: np.abs(rows["z"])), "value_side", "Both players"),
    "so, discounted": ({}, changed(z=lambda rows: 0.99 ** rows["plies_left"]), "value_side", "Both players"),
    "another game's result": ({}, changed(z=lambda rows: np.roll(rows["z"], 301)), "value_side", "not the games'"),
    "results rounded to 0": ({}, changed(z=lambda rows: 0 * rows["z"]), "value_side", "not the games'"),
    "no copy of the board": ({}, changed(board=lambda rows: 0 * rows["board"]), "rules", "copy"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "form"),
    [(name, form) for name in BUGS for form in ("ids", "in order", "shuffled")]
    + [(name, "ids") for name in BUGS_IN_WHOLE_GAMES],
)
def test_a_planted_bug_is_named_first(oracle, name, form):
    settings, spoil, code, words = (BUGS | BUGS_IN_WHOLE_GAMES)[name]
    rows = spoil(self_play(**settings))
    rows = {"ids": rows, "in order": rows | {"game": None}, "shuffled": shuffled(rows)}[form]
    first, *others = audited(rows, oracle).diagnoses
    assert (first.code, words in first.text) == (code, True), first.text
    assert [other.code for other in others] in ([], ["plays_to_lose"] if "finished" in name else [])


def bootstrapped(rows):
    after = -np.roll(rows["network_value"], -1)
    return np.where(rows["plies_left"] == 1, rows["z"], after)


def resigned(rows):
    return {name: array[(rows["plies_left"] > 1) | (rows["game"] % 3 > 0)] for name, array in rows.items()}


def without_last(rows, count):
    return {name: array[rows["plies_left"] > count] for name, array in rows.items()}


SOUND_RUNS = {
    "plain": ({}, dict),
    "another seed": ({"seed": 1}, dict),
    "ten games": ({"games": 10}, dict),
    "three simulations": ({"simulations": 3}, dict),
    "sharp priors": ({"simulations": 8, "sharpness": 1.0}, dict),
    "no search": ({"simulations": 0, "games": 300}, dict),
    "no search, sharp": ({"simulations": 0, "sharpness": 1.0, "games": 300}, dict),
    "no search, shuffled": ({"simulations": 0, "games": 300}, shuffled),
    "with draws": (LONG_GAMES, dict),
    "discounted": (LONG_GAMES, changed(z=lambda rows: rows["z"] * 0.9 ** (rows["plies_left"] - 1))),
    "from 0 to 1": (LONG_GAMES, changed(z=lambda rows: (rows["z"] + 1) / 2)),
    "out of 100": (LONG_GAMES, changed(z=lambda rows: 100 * rows["z"])),
    "the search's value": (LONG_GAMES, changed(z=lambda rows: rows["search_value"])),
    "half the search's value": (LONG_GAMES, changed(z=lambda rows: (rows["z"] + rows["search_value"]) / 2)),
    "bootstrapped": (LONG_GAMES, changed(z=bootstrapped)),
    "a tiny value for a draw": (LONG_GAMES, changed(z=lambda rows: np.where(rows["z"], rows["z"], 1e-4))),
    "mirrored": ({}, mirrored),
    "mirrored and shuffled": ({}, lambda rows: shuffled(mirrored(rows))),
    "visit counts": ({}, changed(pi=lambda rows: np.round(16 * rows["pi"]).astype(int))),
    "the move played": ({}, changed(pi=lambda rows: np.eye(7)[rows["action"]])),
    "no policy": ({"simulations": 0, "games": 300}, lambda rows: shuffled(rows) | {"pi": None}),
    "backwards": ({}, lambda rows: {name: array[::-1] for name, array in rows.items()} | {"game": None}),
    "one row in three": ({}, lambda rows: {name: array[::3] for name, array in rows.items()}),
    "the first player's rows": ({}, lambda rows: {name: array[sides(rows) == 1] for name, array in rows.items()}),
    "resigned": ({}, resigned),
    "resigned, with no row": ({}, lambda rows: without_last(rows, 2)),
    "no last rows": ({"simulations": 8}, lambda rows: without_last(rows, 1) | {"game": None}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SOUND_RUNS)
def test_a_sound_run_gets_no_diagnosis(oracle, name):
    settings, reshape = SOUND_RUNS[name]
    assert audited(reshape(self_play(**settings)), oracle).diagnoses == []


def test_actions_are_checked_beside_the_policy(oracle):
    rows = self_play()
    (diagnosis,) = audited(rows, oracle, action=6 - rows["action"]).diagnoses
    assert diagnosis.text.startswith("The action is for the board's mirror image")


def test_a_win_check_that_mostly_raises_is_shown_raising():
    def careless(board):
        cells = np.argwhere(board)
        return next((board[r, c] for r, c in cells if board[r, c + 3] == board[r, c : c + 3].sum() / 3), 0)

    assert "raises IndexError" in audit(rules=careless).diagnoses[0].text


def test_the_long_games_leave_nothing_unchecked(oracle):
    assert audited(self_play(**LONG_GAMES), oracle).unchecked == []


def test_what_too_few_rows_cannot_show_is_said(oracle):
    result = audit(encode(["4", "44"]), value=[-1, 1], policy=np.ones((2, 7)), oracle=oracle)
    assert result.diagnoses == []
    assert len(result.unchecked) == 5


def test_true_targets_score_full_marks_and_beat_a_network(oracle):
    suite = load_suite("quick")
    result = audit(
        suite.games.cells(), policy=suite.labels.best, value=suite.labels.values, agent="lookahead:2", oracle=oracle
    )
    assert result.diagnoses == []
    assert [result.metrics[name].estimate for name in ("decisive_good_move_probability", "value_mse")] == [1, 0]
    assert sum("better than the network" in finding for finding in result.findings) == 2


@pytest.mark.parametrize("encoding", ["planes", "kaggle", "openspiel", "canonical:bottom"])
def test_any_encoding_gives_the_same_audit(oracle, encoding):
    suite = load_suite("quick")[:300]
    targets = {"policy": suite.labels.legal, "value": -suite.labels.values, "oracle": oracle}
    assert (
        audit(encode(suite.games.moves(), encoding), encoding=encoding, **targets).findings
        == audit(suite.games.moves(), **targets).findings
    )


def test_a_wrong_encoding_is_refused_and_not_blamed_on_the_rules(oracle):
    with pytest.raises(InputError, match=r"--encoding \S+:bottom"):
        audit(self_play(games=10)["board"][:, ::-1], encoding="canonical", oracle=oracle)


def test_files_are_iterations_in_the_order_of_their_numbers(run, tmp_path):
    for number, simulations in ((2, 0), (10, 16)):
        rows = self_play(games=30, simulations=simulations)
        np.savez(
            tmp_path / f"iteration_{number}.npz",
            **{name: rows[name] for name in ("board", "pi", "z", "game", "action")},
        )
    result = run("audit", *sorted(tmp_path.glob("*.npz")), "--json", "-", "--html", tmp_path / "audit.html")
    iterations = json.loads(result.stdout)["iterations"]
    assert [each["step"] for each in iterations] == [2, 10]
    before, after = (each["metrics"]["decisive_good_move_probability"]["estimate"] for each in iterations)
    assert before < after
    assert "by iteration" in (tmp_path / "audit.html").read_text()


def test_a_table_may_have_a_column_for_each_visit_count(run, tmp_path):
    suite = load_suite("quick")
    rows = zip(suite.games.moves(), suite.labels.values.tolist(), suite.labels.best.astype(int).tolist(), strict=True)
    lines = [f"{moves},{-value},{','.join(map(str, best))}\n" for moves, value, best in rows]
    (tmp_path / "rows.csv").write_text("moves,z," + ",".join(f"pi_{move}" for move in range(7)) + "\n" + "".join(lines))
    found = json.loads(run("audit", tmp_path / "rows.csv", "--json", "-").stdout)
    assert [each["code"] for each in found["diagnoses"]] == ["value_side"]
    assert found["metrics"]["decisive_good_move_probability"]["estimate"] == 1


@pytest.mark.parametrize(
    ("name", "options", "code", "words"),
    [
        ("games_from_wrong_rules.csv", [], "rules", ["5 of 40 games go on", "always along a falling diagonal"]),
        ("winner_column_is_wrong.csv", [], "rules", ["disagrees with the board in 10 of 10 games"]),
        (
            "buffer_last_move_not_mirrored.npz",
            ["--encoding", "mover,opponent,last-move"],
            "rules",
            ["last-move", "mirrored"],
        ),
        ("buffer_wrong_side.npz", [], "value_side", ["first player's"]),
    ],
)
def test_a_file_is_told_its_fault(run, name, options, code, words):
    (found,) = json.loads(run("audit", FIXTURES / "files" / name, *options, "--json", "-").stdout)["diagnoses"]
    assert found["code"] == code
    assert [each for each in words if each not in found["text"]] == []


@pytest.mark.parametrize("winners", ["1,2", "1,-1", "0,1", "X,O", "first,second", "1-0,0-1"])
def test_usual_ways_to_write_a_winner_are_sound(tmp_path, oracle, winners):
    first, second = winners.split(",")
    (tmp_path / "games.csv").write_text(f"moves,winner\n1212121,{first}\n12121232,{second}\n")
    assert audit(tmp_path / "games.csv", oracle=oracle).diagnoses == []


def test_a_winner_with_no_line_is_a_fault_unless_by_forfeit(tmp_path, oracle):
    (tmp_path / "games.csv").write_text("moves,winner,forfeit\n12121,1,false\n4453,2,true\n")
    (found,) = audit(tmp_path / "games.csv", oracle=oracle).diagnoses
    assert found.text.startswith("1 of 2 games end with a winner but no line")
