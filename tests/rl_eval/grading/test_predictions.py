"""Outputs that come back in a file."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, export_suite, grade, load_suite

SUITE = load_suite("tactics")


@pytest.fixture
def exported_moves(tmp_path):
    export_suite(SUITE, tmp_path / "suite.jsonl", encoding="kaggle")
    return [json.loads(line)["moves"] for line in (tmp_path / "suite.jsonl").read_text().splitlines()]


@pytest.fixture(params=["jsonl", "csv", "npz"])
def path(request, tmp_path):
    return tmp_path / f"predictions.{request.param}"


def write_perfect_predictions(path, moves):
    values = SUITE.labels.values[: len(moves)].astype(float)
    logits = SUITE.labels.move_scores[: len(moves)]
    rows = list(zip(moves, values.tolist(), logits.tolist(), strict=True))
    if path.suffix == ".npz":
        np.savez(path, moves=moves, value=values, logits=logits)
    elif path.suffix == ".jsonl":
        path.write_text(
            "\n".join(json.dumps(dict(zip(("moves", "value", "logits"), row, strict=True))) for row in rows)
        )
    else:
        header = ["Moves", "Value", *(f"logits_{column}" for column in range(1, 8))]
        cells = [header, *([text, value, *row_logits] for text, value, row_logits in rows)]
        path.write_text("\n".join(";".join(map(str, row)) for row in cells))


def test_perfect_predictions_get_a_perfect_grade(path, exported_moves):
    write_perfect_predictions(path, exported_moves)
    metrics = grade(predictions=path, suite="tactics").metrics
    assert metrics["perfect_move_rate"].estimate == 1
    assert metrics["value_mse"].estimate == 0


def test_rows_out_of_order_are_refused(path, exported_moves):
    write_perfect_predictions(path, exported_moves[::-1])
    with pytest.raises(AgentError, match="but the suite has"):
        grade(predictions=path, suite="tactics")


def test_a_missing_row_is_refused(path, exported_moves):
    write_perfect_predictions(path, exported_moves[:-1])
    with pytest.raises(AgentError, match="1,199 rows"):
        grade(predictions=path, suite="tactics")
