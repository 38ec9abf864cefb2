"""The table and the curves of several runs."""

import statistics

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from c4oracle.rl_eval import Comparison, Estimate, compare, curves, load_report, load_suite
from c4oracle.rl_eval.grading.wording import short_names
from c4oracle.solver import InputError

RATE = "decisive_good_move_rate"
PLAYERS = {
    "ppo/seed0/step_10": "random",
    "ppo/seed0/step_20": "lookahead:2",
    "ppo/seed1/step_20": "lookahead:4",
    "ppo/seed1/step_10": "centre",
    "dqn/step_10": "lookahead:4",
    "dqn/step_20": "random",
    "dqn/best": "lookahead:1",
}
AGENTS = [f"{player}+name={name}" for name, player in PLAYERS.items()]


@pytest.fixture(scope="module")
def comparison():
    return compare(AGENTS, load_suite("tactics")[::10], mirror_pass=False)


@pytest.fixture(scope="module")
def report(comparison):
    return comparison.reports[0]


def with_rates(report, rates):
    return [replace(report, agent=name, metrics={RATE: Estimate(rate, 0, 1, 9)}) for name, rate in rates.items()]


def rows_of(columns, metric=RATE):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return [row for row in rows if row["metric"] == metric]


def test_the_table_has_each_reports_figures_by_run_and_step(comparison):
    rows = rows_of(comparison.curves().table)
    assert [(row["run"], row["step"]) for row in rows] == [
        *[(run, step) for run in ("ppo/seed0", "ppo/seed1", "dqn") for step in (10, 20)],
        ("dqn/best", None),
    ]
    assert {row["agent"]: Estimate(row["estimate"], row["low"], row["high"], row["n"]) for row in rows} == {
        report.agent: report.metrics[RATE] for report in comparison.reports
    }


def test_seeds_pool_into_a_mean_and_a_standard_deviation(comparison):
    rates = [report.metrics[RATE].estimate for report in comparison.reports[1:3]]
    (mean,) = [row for row in rows_of(comparison.curves().means) if (row["group"], row["step"]) == ("ppo", 20)]
    assert mean["mean"] == pytest.approx(statistics.mean(rates))
    assert mean["std"] == pytest.approx(statistics.stdev(rates))
    assert (mean["seeds"], mean["interpolated"]) == (2, 0)


def test_a_mean_covers_only_what_all_seeds_do_and_says_what_it_fills_in(report):
    rates = {"seed0/step0": 0.2, "seed0/step20": 0.6, "seed1/step10": 0.5, "seed1/step30": 0.9}
    found = curves(with_rates(report, rates))
    assert found.means["step"] == [10, 20]
    assert found.means["mean"] == pytest.approx([0.45, 0.65])
    assert found.means["interpolated"] == [1, 1]
    assert "step 10 to 20" in found.notes[0]
    assert "interpolates" in found.notes[1]


def test_seeds_that_do_not_overlap_have_no_mean(report):
    found = curves(with_rates(report, {"seed0/step1": 0.2, "seed0/step2": 0.6, "seed1/step3": 0.5}))
    assert found.means["step"] == []
    assert "no mean" in str(found)
    assert len(found.figure().axes) == 1


def test_steps_are_paired_within_runs(comparison):
    assert [(pair.a, pair.b) for pair in comparison.step_differences] == [(1, 0), (2, 3), (5, 4)]


def test_the_released_differences_still_follow_the_list(comparison):
    assert (3, 2) in [(pair.a, pair.b) for pair in comparison.differences]


def test_only_a_run_that_got_worse_is_said_to(comparison):
    (finding,) = [finding for finding in comparison.findings if "worse" in finding]
    assert finding.startswith("dqn got worse from step 10 to 20")


def test_a_saved_comparison_gives_the_same_table(comparison, tmp_path):
    comparison.save_json(tmp_path / "grades.json")
    assert load_report(tmp_path / "grades.json").curves().table == comparison.curves().table


def test_a_comparison_saved_without_runs_gives_the_same_table(comparison):
    data = {key: value for key, value in comparison.data.items() if key not in ("runs", "step_differences")}
    assert msgspec.convert(data, Comparison).curves().table == comparison.curves().table


def test_reports_from_a_loop_take_steps_and_runs(report):
    found = curves([report] * 4, steps=np.array([5, 9, 5, 9]), runs=["a/seed0", "a/seed0", "a/seed1", "a/seed1"])
    assert [(row["group"], row["step"], row["seeds"]) for row in rows_of(found.means)] == [("a", 5, 2), ("a", 9, 2)]


def test_a_dict_of_reports_is_by_step(report):
    assert [row["step"] for row in rows_of(curves({7: report, 3: report}).table)] == [3, 7]


def test_steps_alone_do_not_join_different_agents(report):
    found = curves(with_rates(report, {"ppo": 0.1, "dqn": 0.2}), steps=[1, 2])
    assert len(found.lines) == 2
    assert "runs=" in found.notes[0]


def test_reports_with_no_steps_are_neither_joined_nor_pooled(report):
    found = curves([replace(report, agent="net")] * 3)
    assert [len(line.runs) for line in found.lines] == [1, 1, 1]
    assert "steps=" in found.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": [1]}, "1 item for 2 reports"),
        ({"steps": [1, 1]}, "step 1 twice"),
        ({"steps": [1, -2]}, "whole number"),
        ({"runs": ["a"]}, "1 item for 2 reports"),
    ],
)
def test_steps_and_runs_must_fit(report, arguments, message):
    with pytest.raises(InputError, match=message):
        curves([report, report], **arguments)


def test_grades_on_different_suites_are_refused(report):
    with pytest.raises(InputError, match="do not compare"):
        curves([report, replace(report, suite=replace(report.suite, name="other"))], steps=[1, 2])


def test_the_figure_joins_only_steps_of_one_run(comparison):
    rates = [report.metrics[RATE].estimate for report in comparison.reports]
    axes = comparison.curves().figure(RATE).axes[0]
    drawn = [list(line.get_ydata()) for line in axes.lines if list(line.get_xdata()) == [10, 20]]
    mean = [(rates[0] + rates[3]) / 2, (rates[1] + rates[2]) / 2]
    assert np.allclose(drawn, [rates[:2], [rates[3], rates[2]], mean, rates[4:6]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Training steps", "Good moves where it matters")


def test_the_figure_refuses_a_metric_that_no_agent_has(comparison):
    with pytest.raises(InputError, match="no metric 'elo'"):
        comparison.curves().figure("elo")


@pytest.mark.slow
def test_the_page_pairs_no_agents_across_runs(comparison, tmp_path):
    comparison.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    names = short_names([report.agent for report in comparison.reports])
    assert f"{names[2]} minus {names[3]}" in page
    assert f"{names[4]} minus {names[3]}" not in page


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "npz", "parquet"])
def test_each_format_opens_in_pandas(comparison, tmp_path, format):
    pandas = pytest.importorskip("pandas")
    readers = {
        "csv": pandas.read_csv,
        "tsv": pandas.read_table,
        "jsonl": lambda path: pandas.read_json(path, lines=True),
        "npz": lambda path: pandas.DataFrame(dict(np.load(path))),
        "parquet": pandas.read_parquet,
    }
    found = comparison.curves()
    found.save_table(tmp_path / f"table.{format}")
    columns = ["run", "step", "metric", "estimate", "low", "high", "seed"]
    saved = readers[format](tmp_path / f"table.{format}")
    pandas.testing.assert_frame_equal(saved[columns], pandas.DataFrame(found.table)[columns])


def test_the_command_saves_the_table_as_a_pattern_says(run, tmp_path):
    agents = ["random+name=net_1", "centre+name=net_2"]
    options = ["--suite", "tactics", "--limit", 20, "--name-pattern", "net_{step}"]
    run("grade", *agents, *options, "--save-table", tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert lines[0].startswith("run,step,metric,estimate,low,high")
    assert lines[-1].startswith("net,2,")
