"""A report as one screen of plain text."""

import textwrap
from typing import Any

from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.solver.common.text import printable

WIDTH = 100
_SHOWN = (
    HEADLINE,
    "good_move_rate",
    "perfect_move_rate",
    "score_regret",
    "illegal_move_rate",
    "value_mse",
    "value_mae",
    "value_correlation",
    "q_mse",
)
_MOST_FINDINGS, _MOST_AGENTS = 6, 16


def figure(name: str, found: dict[str, Any] | None, part: str = "estimate", sign: str = "") -> str:
    if found is None:
        return "-"
    return f"{found[part]:{sign}.1%}" if METRICS[name].is_rate else f"{found[part]:{sign}.3f}"


def interval(name: str, found: dict[str, Any] | None, sign: str = "") -> str:
    return "" if found is None else f"{figure(name, found, 'low', sign)} to {figure(name, found, 'high', sign)}"


def table(rows: list[list[str]]) -> list[str]:
    """The first column is set to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = ([row[0].ljust(widths[0]), *(c.rjust(w) for c, w in zip(row[1:], widths[1:], strict=True))] for row in rows)
    return ["  ".join(row).rstrip() for row in cells]


def _bullets(mark: str, texts: list[str]) -> list[str]:
    indents = {"initial_indent": f"{mark} ", "subsequent_indent": "  "}
    wrapper = textwrap.TextWrapper(WIDTH, break_on_hyphens=False, break_long_words=False, **indents)  # type: ignore[arg-type]
    return [line for text in texts for line in wrapper.wrap(printable(text))]


def _title(who: str, suite: dict[str, Any]) -> str:
    return printable(f"{who} on {suite['name']} ({suite['positions']:,} positions, {suite['board']})")


def summarise(data: dict[str, Any]) -> str:
    return "\n".join(_one(data) if data["kind"] == "grade" else _several(data))


def _one(data: dict[str, Any]) -> list[str]:
    rows = [["", "agent", "95% interval", *data["baselines"]]]
    for name in (name for name in _SHOWN if name in data["metrics"]):
        own, others = data["metrics"][name], (baseline.get(name) for baseline in data["baselines"].values())
        rows.append([name, figure(name, own), interval(name, own), *(figure(name, other) for other in others)])
    lines = [_title(data["agent"], data["suite"]), ""]
    lines += _bullets("!", [f"Check the wiring. {warning['message']}" for warning in data["warnings"]])
    lines += [*_bullets("-", data["findings"][:_MOST_FINDINGS]), "", *table(rows)]
    for worst in (entry for entry in data["worst"][:1] if entry["column"]):
        best = " or ".join(map(str, worst["best_columns"]))
        played = f"it plays {worst['column']} ({worst['column_result']}), not {best} ({worst['result']})"
        lines += ["", f"Worst move: after '{worst['moves']}' {played}."]
    return lines + _bullets("Note:", data["notes"])


def short_names(names: list[str]) -> list[str]:
    """Without the folder that they share."""
    folders = {name.rpartition("/")[0] for name in names}
    return [name.rpartition("/")[2] for name in names] if len(folders) == 1 else names


def _several(data: dict[str, Any]) -> list[str]:
    agents = data["agents"]
    names = short_names([agent["agent"] for agent in agents])
    changes = [None, *(entry["metrics"].get(HEADLINE) for entry in data["differences"] if entry["b"] == 0)]
    rows = [["", "decisive good", "against the first", "95% interval", "perfect", "value MSE"]]
    shown = sorted({round(step * (len(agents) - 1) / (_MOST_AGENTS - 1)) for step in range(_MOST_AGENTS)})
    for index in shown:
        own = [
            figure(name, agents[index]["metrics"].get(name)) for name in (HEADLINE, "perfect_move_rate", "value_mse")
        ]
        change = [figure(HEADLINE, changes[index], sign="+"), interval(HEADLINE, changes[index], "+")]
        rows.append([printable(names[index]), own[0], *change, *own[1:]])
    for name, baseline in agents[0]["baselines"].items():
        own = [figure(metric, baseline.get(metric)) for metric in (HEADLINE, "perfect_move_rate", "value_mse")]
        rows.append([f"({name})", own[0], "", "", *own[1:]])
    warnings = [f"Check the wiring of {agent['agent']}. {w['message']}" for agent in agents for w in agent["warnings"]]
    lines = [_title(f"{len(agents)} agents", data["suite"]), "", *_bullets("!", warnings[:3])]
    return [*lines, *_bullets("-", data["findings"]), "", *table(rows)]
