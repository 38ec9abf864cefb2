"""Files as people save them give the same labels as a clean file, or a message that names the fix."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
import zstandard

from c4oracle.db import Oracle
from c4oracle.rl_eval import encode, label_file
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.data import labelling
from c4oracle.rl_eval.files import source, tables
from c4oracle.rl_eval.suites.loading import read_games
from c4oracle.solver import Board, InputError, Position
from tests.support import shared

GAMES = ["226744515337", "55466554422442623", "1212121"]
KEYS = [Position.from_moves(moves).key for moves in GAMES]


def read(tmp_path, content, name="in.txt", **reading):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_games(tmp_path / name, Board(), 10**6, **reading).states.tolist()


def saved_by_someone(games, rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    letters, gap = str.maketrans("1234567", pick("1234567", "abcdefg", "ABCDEFG")), pick("", "", " ", ",", ", ")
    cells = [gap.join(moves.translate(letters)) for moves in games]
    form, text = pick("lines", "table", "table", "jsonl", "json"), io.StringIO()
    if form == "table":
        rows = [
            [pick("moves", "Moves", " MOVES "), "note", "id"],
            *([c, "caf\xe9; a,b", i] for i, c in enumerate(cells)),
        ]
        order, quoting = rng.permutation(3), pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        writer = csv.writer(text, delimiter=pick(",", ";", "\t"), quoting=quoting, lineterminator="\n")
        writer.writerows([row[index] for index in order] for row in rows)
        lines = pick([], ["Opening study, 2024"], ["Positions", ""]) + text.getvalue().splitlines()
    elif form == "lines":
        lines = pick([], ["My games"], ["moves"]) + cells
    else:
        rows = [{"id": index, "Moves": cell} for index, cell in enumerate(cells)]
        lines = list(map(json.dumps, rows)) if form == "jsonl" else json.dumps(rows, indent=pick(None, 1)).splitlines()
    for _ in range(rng.integers(4) * (form != "json")):
        lines.insert(rng.integers(len(lines) + 1), pick("", "  ", "# 4453, a comment"))
    ending = pick("\n", "\r\n", "\r")
    data = (ending.join(lines) + pick("", ending)).encode(pick("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"))
    return pick(bytes, bytes, gzip.compress, zstandard.compress)(data)


@pytest.mark.parametrize("seed", range(4))
def test_any_way_of_saving_gives_the_same_positions(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        games = random_games(Board(), rng.integers(3, 30, rng.integers(3, 9)), rng)
        data = saved_by_someone(games.moves(), rng)
        assert read(tmp_path, data) == games.states.tolist(), data


def test_mangled_files_never_crash(tmp_path):
    rng, refused = np.random.default_rng(9), 0
    for _ in range(400):
        data = bytearray(saved_by_someone(GAMES, rng))
        for _ in range(3):
            data[rng.integers(len(data))] = rng.choice(list(b'\0\xff"[{,\n0e '))
        try:
            read(tmp_path, bytes(data[: rng.integers(1, 2 * len(data))]))
        except InputError as error:
            refused += "in.txt" in str(error)
    assert refused > 200


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("".join(f"{moves} -3 a note\n" for moves in GAMES), {}),
        ("".join(f"{moves},1\n" for moves in GAMES), {}),
        ("a,b\n" + "".join(f"x,{moves}.0\n" for moves in GAMES).replace("623.0", "623"), {"column": "b"}),
        ("".join(f"{index},{moves}\n" for index, moves in enumerate(GAMES)), {"column": 2}),
        ("\n".join(GAMES).translate(str.maketrans("1234567", "0123456")), {"zero_based": True}),
        (json.dumps({"positions": GAMES}), {}),
        (json.dumps([int(moves) for moves in GAMES]), {}),
        (json.dumps([{"actions": [int(column) - 1 for column in moves]} for moves in GAMES]), {}),
        ("\n".join(json.dumps({"board": row}) for row in encode(GAMES, "kaggle").tolist()), {}),
        (json.dumps(encode(GAMES).tolist()), {}),
        ("\n".join(",".join(map(str, row)) for row in encode(GAMES, "kaggle")), {}),
    ],
)
def test_layouts(tmp_path, content, options):
    assert read(tmp_path, content, **options) == KEYS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("4453\n3304\n", "line 2: move 3 is '0'.*--zero-based"),
        ("moves\n4.45E+17\n", "line 2: .* turned into a number"),
        ("554665544224426000\n", "line 1: .* spreadsheet had rounded"),
        ('{"moves": 4.45e17}\n{"moves": "4"}\n', "line 1: .* turned into a number"),
        ("44\n\n1111111\n", "line 3: move 7: column 1 is full"),
        ("44x3\n445\n", "line 1: move 3 is 'x'"),
        ("4,1\n3,2\n", "--layout moves or --layout table"),
        ("44 3,5\n445,6\n", "line 1: '44 3' has more than moves"),
        ("id,moves\n1,44\nTotal,44\n", "line 3: .* row of totals"),
        ("a1,b1\n44,55\n", "--column"),
        ("1,4453\n2,4454\n3,4455\n", "row numbers.*--column"),
        ('moves,note\n44,"open\n45,x\n', "line 2: a quote is opened"),
        ("[" * 100_000, "nested deeper"),
        ("4" * 2_000_000, "longer than the limit"),
        (zstandard.compress(b"4453\n" * 9000)[:-3], "cut short"),
        (gzip.compress(b"4453\n" * 9000)[:-9], "cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_rounded_zero_based_strings(tmp_path):
    rounded = "443554433113315000\n"
    with pytest.raises(InputError, match="--real-zeros"):
        read(tmp_path, rounded, zero_based=True)
    assert len(read(tmp_path, rounded, zero_based=True, real_zeros=True)) == 1


def test_a_decompression_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_ALWAYS_ALLOWED", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(tmp_path, zstandard.compress((b"#" * 999 + b"\n") * 9000))


def test_arrays(tmp_path):
    def npy(array):
        np.save(buffer := io.BytesIO(), array)
        return buffer.getvalue()

    for array in (np.asfortranarray(encode(GAMES)), encode(GAMES, "pgx"), encode(GAMES, "kaggle"), np.array(GAMES)):
        assert read(tmp_path, npy(array), "in.npy") == KEYS
    assert read(tmp_path, npy(encode(GAMES, "openspiel")), "in.npy", encoding="openspiel") == KEYS
    bad = [(encode(GAMES, "openspiel"), "--encoding"), (encode(GAMES)[:, ::-1], "row 1: .*floats")]
    for array, message in [*bad, (np.array(GAMES, object), "Python objects")]:
        with pytest.raises(InputError, match=message):
            read(tmp_path, npy(array), "in.npy")


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "jsonl", "jsonl.zst", "npz", "parquet"])
def test_every_output_keeps_rows_and_columns(tmp_path, oracle, extension, monkeypatch):
    if extension == "parquet":
        pytest.importorskip("pyarrow")
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    (tmp_path / "in.csv").write_text("note,moves,score\n" + "".join(f"=n{i},{m},-9\n" for i, m in enumerate(GAMES)))
    assert label_file(tmp_path / "in.csv", tmp_path / f"out.{extension}", oracle=oracle).rows == 3
    label_file(tmp_path / f"out.{extension}", tmp_path / "again.jsonl", oracle=oracle, moves=False)
    rows = [json.loads(line) for line in (tmp_path / "again.jsonl").read_text().splitlines()]
    first = "scores" if extension == "npz" else "input_input_score"
    assert [(row["moves"], row["score"], int(row[first])) for row in rows] == [
        (moves, score, score) for moves, score in zip(GAMES, (7, 0, -18), strict=True)
    ]
    assert rows[2]["note"] == ("'=n2" if "sv" in extension else "=n2") and rows[2]["input_score"] == "-9"
    assert len(list(tmp_path.iterdir())) == 3


def test_bad_rows_leave_no_output_unless_skipped(tmp_path, oracle, caplog):
    (tmp_path / "in.txt").write_text(f"{GAMES[0]}\n99\n{GAMES[2]}\n")
    (tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(InputError, match="line 2"):
        label_file(tmp_path / "in.txt", tmp_path / "out.jsonl", oracle=oracle)
    assert (tmp_path / "out.jsonl").read_text() == "old" and len(list(tmp_path.iterdir())) == 2
    assert label_file(tmp_path / "in.txt", tmp_path / "out.jsonl", oracle=oracle, skip_invalid=True).skipped == 1
    assert "line 2" in caplog.text
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0]) == {
        **{"moves": GAMES[0], "score": 7, "value": 1, "plies_to_end": 17},
        **{"move_scores": [-1, 0, -1, 7, 6, -2, 0], "best_columns": [4]},
    }
    with pytest.raises(InputError, match="also an input"):
        label_file(tmp_path / "out.jsonl", tmp_path / "out.jsonl", oracle=oracle)


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 1)
    (tmp_path / "in.txt").write_text("\n".join(GAMES))

    def interrupt(stage, done, total):
        if (stage, done) == ("labelling", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        label_file(tmp_path / "in.txt", tmp_path / "out.csv", progress=interrupt)
    assert not (tmp_path / "out.csv").exists()
    monkeypatch.setattr(Oracle, "_start", lambda _: pytest.fail("searched again"))
    assert labelling.label_file(tmp_path / "in.txt", tmp_path / "out.csv").rows == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "out.csv"]


@pytest.mark.parametrize(
    ("name", "count"), [("uci-connect-4.data.gz", 67_557), ("refmoves1k.jsonl", 1000), ("pons/Test_L1_R3", 1000)]
)
def test_public_files_are_read_as_they_are(name, count):
    assert len(read_games(shared(name), Board(), 10**6)) == count
