"""Fills the templates beside this file. Everything is escaped, so a user's names stay text."""

from pathlib import Path
from typing import Any

import jinja2

from c4oracle.rl_eval.grading.metrics import METRICS
from c4oracle.rl_eval.render.figures import figure
from c4oracle.rl_eval.render.grades import interval, short_names
from c4oracle.solver import Position


def _cells(moves: str, board: str) -> list[list[int]]:
    """Rows from the top, with 1 and 2 for the players' stones."""
    position = Position.from_moves(moves, board)
    cells: list[list[int]] = (position.to_array() * (3 - 2 * position.player) % 3).tolist()
    return cells


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"figure": figure, "interval": interval, "cells": _cells, "METRICS": METRICS}
    environment.filters["count"] = "{:,}".format
    return environment.get_template(template).render(**values)


def grade_page(data: dict[str, Any]) -> str:
    from c4oracle.rl_eval.render import plots

    report = data if data["kind"] == "grade" else data["agents"][-1]
    return _render(
        "grade.html",
        comparison=None if report is data else data,
        names=short_names([agent["agent"] for agent in data.get("agents", [])]),
        curves=[] if report is data else list(plots.learning_curves(data)),
        report=report,
        depth_plots=list(plots.by_depth(report)),
        prediction_plots={
            key: list(plots.predictions(report[key], noun))
            for key, noun in (("value", "value"), ("q", "Q"))
            if key in report
        },
    )


def review_page(data: dict[str, Any], most_games: int) -> str:
    return _render("review.html", review=data, games=data["games"][:most_games])
