"""Saving, opening, checking and showing reports."""

import json

import pytest

from c4oracle.rl_eval import compare, load_agent, load_report
from c4oracle.solver import InputError
from tests.support import FIXTURES


@pytest.fixture(scope="module")
def comparison():
    return compare([load_agent("lookahead:2", name="<script>$x$\x1b"), "random"], "tactics")


@pytest.fixture(scope="module")
def report(comparison):
    return comparison.reports[0]


@pytest.fixture(params=["report", "comparison"])
def result(request):
    return request.getfixturevalue(request.param)


def test_a_saved_result_opens_with_the_same_data_and_fields(result, tmp_path):
    result.save_json(tmp_path / "result.json")
    opened = load_report(tmp_path / "result.json")
    assert opened.data == result.data


def test_an_edit_of_a_field_shows_everywhere(tmp_path):
    comparison = compare(["random", "lookahead:1"], "tactics")
    report = comparison.reports[0]
    report.agent = "renamed"
    report.save_html(tmp_path / "report.html")
    assert report.agent == "renamed"
    assert "renamed" in str(report)
    assert "renamed" in (tmp_path / "report.html").read_text()
    assert comparison.data["agents"][0]["agent"] == "renamed"


def test_requirements(report):
    assert report.unmet("missed_win_rate==0", "good_move_rate.low>10%") == []
    assert len(report.unmet("decisive_good_move_rate>=0.99")) == 1
    with pytest.raises(InputError, match="no metric"):
        report.unmet("goodness>1")


@pytest.mark.slow
def test_a_page_keeps_names_as_text_and_loads_nothing(result, tmp_path):
    result.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "http" not in page.replace("http-equiv", "").replace('<a href="http://127.0.0.1:8044/', "")


def test_the_text_keeps_names_as_text_and_fits_a_screen(result):
    assert "\x1b" not in str(result)
    assert "\x1b" not in repr(result)
    assert len(str(result).splitlines()) <= 30


def test_a_format_1_report_opens(tmp_path):
    report = load_report(FIXTURES / "report-format-1.json")
    report.save_html(tmp_path / "report.html")
    assert report.to_dict()["good_move_rate"] == pytest.approx(2 / 7)
    assert "good_move_rate" in str(report)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "upgrade it"),
        ({"kind": "match"}, "not a c4oracle grade report"),
        ({"metrics": {"value_mse": 3}}, "damaged grade report: Expected `object`.*metrics"),
        ({"kind": "comparison"}, "damaged grade report: .*missing required field `agents`"),
    ],
)
def test_other_files_are_refused(report, tmp_path, change, message):
    (tmp_path / "report.json").write_text(json.dumps(report.data | change))
    with pytest.raises(InputError, match=message):
        load_report(tmp_path / "report.json")
