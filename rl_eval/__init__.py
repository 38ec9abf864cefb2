"""Grading, labelling and playing against agents."""

from c4oracle.rl_eval import render  # noqa: F401  (gives the results their text and pages)
from c4oracle.rl_eval.agents.adapters import kaggle_agent, openspiel_bot, pettingzoo_policy
from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.arena.exploiting import Exploits, exploit
from c4oracle.rl_eval.arena.matches import Match, match
from c4oracle.rl_eval.arena.ratings import Ladder, ladder
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.encodings import encode
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.data.labelling import Labelled, label_file
from c4oracle.rl_eval.data.mining import mine_mistakes
from c4oracle.rl_eval.data.observations import label
from c4oracle.rl_eval.data.reviewing import Review, review
from c4oracle.rl_eval.data.sampling import Sampled, sample
from c4oracle.rl_eval.grading.calls import compare, grade
from c4oracle.rl_eval.grading.curves import Curves
from c4oracle.rl_eval.grading.curves_call import curves
from c4oracle.rl_eval.grading.report import Comparison, GradeInterrupted, Report, load_report
from c4oracle.rl_eval.learning.settings import (
    AlphaZeroSettings,
    DistilSettings,
    DqnSettings,
    SupervisedSettings,
    TabularSettings,
    TdSettings,
)
from c4oracle.rl_eval.learning.training import train
from c4oracle.rl_eval.suites.answers import Answers
from c4oracle.rl_eval.suites.exporting import export_suite
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.rl_eval.suites.making import make_suite
from c4oracle.rl_eval.suites.suite import Suite

__all__ = [
    "Agent",
    "AgentError",
    "AlphaZeroSettings",
    "Answers",
    "Comparison",
    "Curves",
    "DistilSettings",
    "DqnSettings",
    "Estimate",
    "Exploits",
    "Games",
    "GradeInterrupted",
    "Labelled",
    "Ladder",
    "Match",
    "Reply",
    "Report",
    "Review",
    "Sampled",
    "Suite",
    "SupervisedSettings",
    "TabularSettings",
    "TdSettings",
    "compare",
    "curves",
    "encode",
    "exploit",
    "export_suite",
    "grade",
    "kaggle_agent",
    "label",
    "label_file",
    "ladder",
    "load_agent",
    "load_report",
    "load_suite",
    "make_suite",
    "match",
    "mine_mistakes",
    "openspiel_bot",
    "pettingzoo_policy",
    "review",
    "sample",
    "train",
]
