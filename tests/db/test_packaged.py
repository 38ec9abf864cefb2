"""The packaged database, against published counts and labels."""

import csv
import gzip
import json
import re

import numpy as np

from c4oracle import db
from c4oracle.solver import Position
from tests.support import ROOT, run_python, shared


def test_it_is_whole_and_has_the_published_digest():
    found, checked = db.info(outcomes=False), db.verify(level="checksums")
    assert (found.depth, found.complete, found.positions) == (12, True, 9_188_816) and found.bytes <= 6_000_000
    assert re.findall(r"`([0-9a-f]{64})`", (ROOT / "docs" / "database.md").read_text()) == [checked.digest]


def test_its_counts_by_ply_are_the_published_ones():
    with shared("outcomes-by-ply.csv").open() as file:
        expected = [[int(row[key]) for key in ("ply", "won", "drawn", "lost")] for row in csv.DictReader(file)][:13]
    assert [[row.ply, row.won, row.drawn, row.lost] for row in db.info().outcomes] == expected


def test_every_uci_label_agrees_with_no_search():
    rows = [line.split(",") for line in gzip.decompress(shared("uci-connect-4.data.gz").read_bytes()).decode().split()]
    cells = np.array([["obx".index(cell) - 1 for cell in row[:42]] for row in rows]).reshape(-1, 7, 6)
    oracle = db.Oracle()
    values = oracle.label(cells.swapaxes(1, 2)[:, ::-1], moves=False).values
    assert values.tolist() == [["loss", "draw", "win"].index(row[42]) - 1 for row in rows]
    assert len(rows) == 67_557 and oracle.nodes == 0


def test_a_stored_position_is_analysed_without_numba(run):
    code = "import sys; from c4oracle.cli.main import cli; cli(['analyze', '4453', '--json'], standalone_mode=False)"
    found = json.loads(run_python(f"{code}; assert 'numba' not in sys.modules").stdout)
    full = json.loads(run("analyze", "4453", "--json", "--full-line").stdout)
    assert (len(found["line"]), found["line_complete"], full["line_complete"]) == (8, False, True)
    assert full["line"].startswith(found["line"]) and Position.from_moves("4453" + full["line"]).is_over
