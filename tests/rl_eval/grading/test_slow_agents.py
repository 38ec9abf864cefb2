"""Limits, chunks, interruptions and memory in `grade` and `compare`."""

import json
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, grade, load_agent, load_report, load_suite
from c4oracle.rl_eval.grading import asking
from c4oracle.rl_eval.grading import grade as entrants
from c4oracle.rl_eval.grading.asking import LARGEST_CHUNK, chunk_size
from c4oracle.rl_eval.grading.report import GradeInterrupted
from c4oracle.rl_eval.suites.parts import balanced_rows
from c4oracle.solver import InputError


@pytest.fixture
def quick():
    return load_suite("quick")


class Leftmost:
    """Counts the positions that it is asked about, and is interrupted after `patience` of them."""

    def __init__(self, patience=np.inf):
        self.patience = patience
        self.asked = 0

    def __call__(self, boards):
        if self.asked >= self.patience:
            raise KeyboardInterrupt
        self.asked += len(boards)
        return {"action": (boards[:, 0] == 0).argmax(axis=1)}


def interrupted(call, *arguments, **options):
    with pytest.raises(GradeInterrupted) as caught:
        call(*arguments, encoding="canonical", **options)
    return caught.value.result


@pytest.mark.parametrize("seed", range(3))
def test_a_limit_keeps_the_share_of_each_kind_and_value(quick, seed):
    def groups(suite):
        return Counter(zip(suite.kinds, suite.labels.values, strict=True))

    in_part = groups(quick[balanced_rows(quick, 100, seed)])
    assert all(abs(in_part[group] - count * 100 / len(quick)) < 1 for group, count in groups(quick).items())


def test_a_limited_suite_says_so(quick):
    summaries = [grade("centre", quick, limit=50, seed=seed).suite for seed in (0, 0, 1)]
    assert (summaries[0].name, summaries[0].positions) == ("quick-v1, limited to 50", 50)
    assert summaries[0].digest == summaries[1].digest != summaries[2].digest


def test_a_limit_past_the_size_changes_nothing(quick):
    assert grade("centre", quick[:40], limit=41).data == grade("centre", quick[:40]).data


def test_a_limit_of_nothing_is_refused():
    with pytest.raises(InputError, match="limit"):
        grade("centre", limit=0)


def test_limited_rows_keep_their_games(quick):
    in_three_games = replace(quick, game_numbers=np.arange(len(quick)) % 3)
    assert "3 games" in grade("centre", in_three_games, limit=60).notes[0]


def test_a_limit_takes_the_same_part_of_predictions(quick, tmp_path):
    path = tmp_path / "best.jsonl"
    path.write_text("".join(f'{{"action": {best}}}\n' for best in quick.labels.move_scores.argmax(axis=1)))
    regret = grade(suite=quick, predictions=path, limit=50).metrics["score_regret"]
    assert (regret.estimate, regret.n) == (0, 50)


def test_without_the_mirror_pass_each_position_is_asked_once(quick):
    agent = Leftmost()
    grade(agent, quick, limit=50, mirror_pass=False, check_wiring=False, encoding="canonical")
    assert agent.asked == 50


@pytest.mark.parametrize(("answered", "size"), [(0, 32), (224, 32), (256, 256), (2048, 2048), (10**6, LARGEST_CHUNK)])
def test_chunks_grow_with_the_answers(answered, size):
    assert chunk_size(load_agent("random"), answered) == size


@pytest.mark.parametrize("agent", ["mcts:10", "lookahead:2", "random"])
def test_a_built_ins_seeded_grade_does_not_depend_on_its_chunks(quick, agent, monkeypatch):
    unshuffled = replace(quick[:100], recipe=None)
    as_usual = grade(agent, unshuffled).data
    monkeypatch.setattr(asking, "_GROWTH", 2)
    assert grade(agent, unshuffled).data == as_usual


def test_progress_moves_long_before_the_end(quick):
    counts = []
    grade(Leftmost(), quick, encoding="canonical", check_wiring=False, progress=lambda *call: counts.append(call[1]))
    assert 0 < min(filter(None, counts)) <= 32


def test_an_interrupted_grade_has_the_figures_of_the_positions_answered(quick):
    report = interrupted(grade, Leftmost(patience=1), quick)
    expected = grade(Leftmost(), quick[:32], encoding="canonical", mirror_pass=False, check_wiring=False)
    assert report.metrics == expected.metrics
    assert report.suite.digest == expected.suite.digest


def test_a_partial_report_says_so_everywhere(quick, tmp_path):
    report = interrupted(grade, Leftmost(patience=1), quick)
    report.save_json(tmp_path / "report.json")
    assert "PARTIAL: interrupted with 32 of 999" in str(report)
    assert json.loads((tmp_path / "report.json").read_text())["partial"] is True
    assert load_report(tmp_path / "report.json").unmet("score_regret>=0")


def test_the_part_answered_of_a_sorted_suite_is_a_fair_sample(quick):
    by_ply = replace(quick[np.argsort(quick.games.plies)], recipe=None)
    report = interrupted(grade, Leftmost(patience=1), by_ply)
    assert max(group.ply for group in report.by_ply) > np.median(quick.games.plies)


def test_an_interruption_in_the_mirror_pass_keeps_every_position(quick):
    assert interrupted(grade, Leftmost(patience=50), quick[:50]).suite.positions == 50


def test_with_nothing_answered_the_interruption_is_a_plain_one(quick):
    with pytest.raises(KeyboardInterrupt) as caught:
        grade(Leftmost(patience=0), quick, encoding="canonical")
    assert caught.type is KeyboardInterrupt


def test_an_interrupted_comparison_has_the_agents_that_were_finished(quick):
    comparison = interrupted(compare, ["centre", "random", Leftmost(patience=1)], quick[:100])
    assert [report.agent for report in comparison.reports] == ["centre", "random"]
    assert comparison.unmet("score_regret>=0")


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Three files that each load as `centre`, and a log of what becomes of those agents."""
    events = []

    really_load = entrants.Loader.load

    def load(loader, agent):
        loaded = really_load(loader, "centre" if agent in paths else agent)
        events.append("load")
        loaded.close = lambda: events.append("close")
        weakref.finalize(loaded, events.append, "free")
        return loaded

    paths = [tmp_path / f"{name}.onnx" for name in "abc"]
    for path in paths:
        path.touch()
    monkeypatch.setattr(entrants.Loader, "load", load)
    return paths, events


def test_each_file_is_freed_before_the_next_is_loaded(quick, files, oracle):
    paths, events = files
    compare(paths, quick[:20], oracle=oracle)
    assert events == ["load", "close", "free"] * 3


def test_a_missing_file_is_refused_before_any_is_loaded(quick, files, oracle):
    paths, events = files
    with pytest.raises(AgentError, match=r"absent\.onnx"):
        compare([*paths, "absent.onnx"], quick, oracle=oracle)
    assert not events


def test_the_callers_own_agent_is_not_closed(quick):
    agent = load_agent("centre")
    agent.close = pytest.fail
    grade(agent, quick[:20])


def test_one_name_for_several_is_refused(quick):
    with pytest.raises(AgentError, match="cannot stand for 2 agents"):
        compare(["centre", "random"], quick[:20], name="mine")
