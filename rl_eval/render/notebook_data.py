"""Suites, answers and written files in a notebook."""

import numpy as np

from c4oracle.rl_eval.core.documents import as_notebook
from c4oracle.rl_eval.data.labelling import Labelled
from c4oracle.rl_eval.data.sampling import Sampled
from c4oracle.rl_eval.render.notebook_boards import MOST_BOARDS, mistake_board
from c4oracle.rl_eval.suites.answers import Answers
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Labels
from c4oracle.solver.common import markup
from c4oracle.solver.common.arrays import NO_ACTION, Array
from c4oracle.solver.common.markup import Html
from c4oracle.solver.common.text import counted

_RESULTS = {1: "win", 0: "draw", -1: "loss"}


@as_notebook.register
def labelled_display(labelled: Labelled) -> str:
    skipped = f", and skipped {counted(labelled.skipped, 'bad row')}" if labelled.skipped else ""
    unproved = f"; left out {counted(labelled.unproved, 'unproved row')}" if labelled.unproved else ""
    return markup.card(f"Labelled {counted(labelled.rows, 'row')}{skipped}{unproved}")


@as_notebook.register
def sampled_display(sampled: Sampled) -> str:
    rows = [[path, f"{count:,}"] for path, count in sampled.items()]
    return markup.card(f"Sampled {counted(sum(sampled.values()), 'row')}", markup.table([["file", "rows"], *rows]))


@as_notebook.register
def suite_display(suite: Suite) -> str:
    about = markup.soft(f"{counted(len(suite), 'position')}, {suite.games.board}")
    return markup.card(markup.together(f"Suite {suite.name}", about), _kinds_table(suite.labels, suite.kinds))


def _kinds_table(labels: Labels, kinds: Array | None) -> Html:
    if not len(labels):
        return Html("")
    names = [] if kinds is None else np.unique(kinds).tolist()
    rows = [_kind_row("all", labels), *(_kind_row(name, labels[kinds == name]) for name in names[: markup.MAX_ROWS])]
    return markup.table([["kind", "positions", "won", "drawn", "lost", "plies"], *rows], total=1 + len(names))


def _kind_row(name: str, labels: Labels) -> list[str]:
    counts = [f"{np.count_nonzero(labels.values == value):,}" for value in _RESULTS]
    return [name, f"{len(labels):,}", *counts, f"{labels.plies.min()} to {labels.plies.max()}"]


@as_notebook.register
def answers_display(answers: Answers) -> str:
    counts = [counted(len(answers), "position")]
    if answers.actions is not None:
        counts.append(counted(int(answers.is_mistake.sum()), "mistake"))
    first = answers[:MOST_BOARDS]
    return markup.card(
        markup.together(f"Answers of {answers.agent}", markup.soft(f"{', '.join(counts)}, {answers.games.board}")),
        markup.side_by_side(_answer_board(first, row) for row in range(len(first))),
        markup.remark(f"The first {len(first)}. ✓ keeps the result, and ✗ is its mistake.") if len(first) else "",
        markup.remark(f"Columns: {', '.join(first.columns)}."),
    )


def _answer_board(answers: Answers, row: int) -> Html:
    remarks = [f"a {_RESULTS[int(answers.labels.values[row])]}"]
    played = None
    if answers.actions is not None:
        played = None if answers.actions[row] == NO_ACTION else int(answers.actions[row]) + 1
        move = answers.games.game.action_names[played - 1] if played else "an illegal move"
        remarks.append(f"it plays {move}")
    if answers.reply.value is not None:
        remarks.append(f"its value is {answers.reply.value[row]:+.2f}")
    good = (np.flatnonzero(answers.labels.good[row]) + 1).tolist()
    return mistake_board(str(answers.games.board), answers.moves[row], played, good, "; ".join(remarks))
