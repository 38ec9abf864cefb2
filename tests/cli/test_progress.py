"""Progress on stderr, by a clock that the tests set."""

import sys

import pytest

from c4oracle.cli.progress import showing_progress


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def shown(capsys):
    """What is printed for some reports, which come one a second."""

    def printed(reports, **options):
        clock = Clock()
        with showing_progress("games", clock=clock, **options) as progress:
            for stage, done, total in reports:
                clock.now += 1
                progress(stage, done, total)
        return capsys.readouterr().err

    return printed


def steady(seconds, rate, *, stage="playing", start=0, total=10_000):
    return [(stage, start + rate * second, total) for second in range(1, seconds + 1)]


def test_short_work_prints_nothing(shown):
    assert shown(steady(29, rate=20)) == ""


def test_a_line_every_half_minute_gives_the_rate_and_the_time_left(shown):
    assert shown(steady(65, rate=20)).splitlines() == [
        "playing: 600 of 10,000 games, 20/s, 0:07:50 left",
        "playing: 1,200 of 10,000 games, 20/s, 0:07:20 left",
    ]


def test_without_a_total_there_is_no_time_left(shown):
    assert shown(steady(30, rate=2, total=None)) == "playing: 60 games, 2.0/s\n"


def test_the_rate_can_be_left_out(shown):
    assert shown(steady(30, rate=2), with_rate=False) == "playing: 60 of 10,000 games\n"


def test_work_that_was_done_before_does_not_count_toward_the_rate(shown):
    assert ", 20/s" in shown(steady(30, rate=20, start=5000))


def test_each_stage_has_its_own_rate(shown):
    reports = steady(20, rate=100) + steady(10, rate=2, stage="analysing", total=None)
    assert shown(reports) == "analysing: 20 games, 2.0/s\n"


def test_the_rate_is_that_of_the_last_ten_minutes(shown):
    reports = steady(60, rate=100) + steady(630, rate=2, start=6000)
    assert ", 2.0/s" in shown(reports).splitlines()[-1]


def test_a_terminal_gets_a_bar_soon(shown, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    text = shown(steady(3, rate=20))
    assert "━" in text
    assert "60 of 10,000 games, 20/s, 0:08:17 left" in text


def test_an_early_line_comes_as_soon_as_the_work_proves_slow(shown):
    assert shown(steady(10, rate=20), early_line=True).startswith("playing: 100 of 10,000 games")
