"""How results show in a notebook."""

import re
import xml.etree.ElementTree as ElementTree
from dataclasses import replace

import pytest
from msgspec import convert, structs

from c4oracle import db, rl_eval
from c4oracle.rl_eval.arena.ladder import Rung
from c4oracle.solver import Position

NAME = "<script>$\\x$\x1b"
GAME = "226744515337"
HALF = rl_eval.Estimate(0.5, 0.25, 0.75, 12)
MOST_BYTES = 120_000


def named(agent, oracle=None):
    return rl_eval.load_agent(agent, oracle, name=NAME)


def suite():
    return rl_eval.load_suite("tactics")[::20]


def report():
    return rl_eval.grade(named("centre"), suite())


def labelled(oracle, folder):
    (folder / "in.txt").write_text("1\n")
    return rl_eval.label_file(folder / "in.txt", folder / "out.csv", oracle=oracle)


def ladder(oracle, folder):
    rungs = [Rung("random", 0, 1, 0, 1, 0, HALF)]
    return rl_eval.Ladder(scale=1, agent=NAME, board="7x6", seed=0, elo=HALF, rungs=rungs)


def review(oracle, folder):
    found = rl_eval.review("1212131", oracle=oracle)
    return structs.replace(found, games=[structs.replace(found.games[0], first=NAME)] * 1000)


NAMED = {
    "Report": lambda *_: report(),
    "Comparison": lambda *_: rl_eval.compare([named("centre"), "random"], suite()),
    "Curves": lambda *_: rl_eval.curves([report()] * 2, steps=[1, 2], runs=NAME),
    "Answers": lambda *_: report().mistakes,
    "no Answers": lambda *_: report().mistakes[:0],
    "Match": lambda oracle, _: rl_eval.match(named("random", oracle), "centre", games=4, oracle=oracle),
    "Ladder": ladder,
    "Exploits": lambda oracle, _: rl_eval.exploit(named("centre", oracle), oracle=oracle),
    "Review": review,
    "Suite": lambda *_: replace(rl_eval.load_suite("standard"), name=NAME),
    "Sampled": lambda oracle, folder: rl_eval.sample(folder / "<script>.csv", 5, oracle=oracle),
}
UNNAMED = {
    "Labelled": labelled,
    "Labels": lambda *_: rl_eval.load_suite("standard").labels,
    "weak Labels": lambda oracle, _: oracle.label(["", "1"], weak=True, moves=False),
    "no Labels": lambda *_: suite().labels[:0],
    "Estimate": lambda *_: HALF,
    "Position": lambda *_: Position.from_moves(GAME),
    "Info": lambda *_: db.info(outcomes=False),
    "Verification": lambda *_: db.Verification("a.c4db", "search", True, "00", 1, 1, 1),
}
SLOW = ("Curves",)


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind in SLOW)) for kind in NAMED | UNNAMED]
)
def test_ipython_shows_a_small_harmless_fragment(kind, oracle_4x4, tmp_path):
    formatters = pytest.importorskip("IPython.core.formatters")
    shown, _ = formatters.DisplayFormatter().format((NAMED | UNNAMED)[kind](oracle_4x4, tmp_path))
    html = shown["text/html"]
    tags = {element.tag for element in ElementTree.fromstring(re.sub("(<img[^>]*)>", r"\1/>", html)).iter()}
    assert tags.isdisjoint({"style", "script", "link", "html"})
    assert ("&lt;script&gt;" in html) == (kind in NAMED)
    assert "http" not in re.sub('src="data:[^"]*"|<a href="http://127.0.0.1:8044/[^"]*"', "", html)
    assert len(html) < MOST_BYTES
    assert " at 0x" not in shown["text/plain"]


def test_a_position_is_drawn_with_its_stones():
    picture = ElementTree.fromstring(Position.from_moves("445")._repr_html_())
    stones = [(each.get("cx"), each.get("cy"), each.get("fill")) for each in picture.iter("circle")]
    assert [stone[:2] for stone in stones if stone[2] == "#e0443a"] == [("35", "55"), ("45", "55")]
    assert [stone[:2] for stone in stones if stone[2] == "#f7c836"] == [("35", "45")]


@pytest.mark.parametrize(("moves", "state"), [("", "Red to move"), ("4", "Yellow to move"), ("1212121", "Red has won")])
def test_a_position_says_how_the_game_stands(moves, state):
    assert state in Position.from_moves(moves)._repr_html_()


def test_labels_say_how_many_rows_are_left_out():
    assert "and 15 more rows" in suite().labels[:25]._repr_html_()


@pytest.mark.slow
def test_many_runs_stay_small():
    data = report().data
    agents = [data | {"agent": f"{'long' * 100}/lr0.{run}/step_{step}"} for run in range(60) for step in (1, 2)]
    comparison = convert(
        {"suite": data["suite"], "findings": [], "agents": agents, "differences": []}, rl_eval.Comparison
    )
    assert len(comparison._repr_html_()) < 3 * MOST_BYTES
    assert len(repr(comparison)) < 3000


@pytest.mark.slow
def test_a_figure_shows_without_pyplot():
    formatters = pytest.importorskip("IPython.core.formatters")
    figure = rl_eval.curves({1: report()}, runs=NAME).figure("score_regret")
    assert "image/png" in formatters.DisplayFormatter().format(figure)[0]
