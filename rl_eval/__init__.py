"""Grading, labelling and playing against agents."""

from c4oracle.rl_eval import render  # noqa: F401  (gives the results their text and pages)
from c4oracle.rl_eval.agents.adapters import kaggle_agent, openspiel_bot, pettingzoo_policy
from c4oracle.rl_eval.agents.load import load_agent
from c4oracle.rl_eval.arena.exploit import ExploitInterrupted, Exploits, exploit
from c4oracle.rl_eval.arena.ladder import Ladder, ladder
from c4oracle.rl_eval.arena.match import Match, match
from c4oracle.rl_eval.auditing.audit import Audit, audit
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.encodings import encode
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.data.label import label
from c4oracle.rl_eval.data.label_file import Labelled, label_file
from c4oracle.rl_eval.data.mine import mine_mistakes
from c4oracle.rl_eval.data.review import Review, review
from c4oracle.rl_eval.data.sample import Sampled, sample
from c4oracle.rl_eval.grading.grade import compare, grade
from c4oracle.rl_eval.grading.learning_curves import curves
from c4oracle.rl_eval.grading.report import Comparison, GradeInterrupted, Report, load_report
from c4oracle.rl_eval.grading.runs.curves import Curves
from c4oracle.rl_eval.learning.settings import (
    AlphaZeroSettings,
    DistilSettings,
    DqnSettings,
    ImitationSettings,
    SupervisedSettings,
    TabularSettings,
    TdSettings,
)
from c4oracle.rl_eval.learning.train import train
from c4oracle.rl_eval.suites.answers import Answers
from c4oracle.rl_eval.suites.export import export_suite
from c4oracle.rl_eval.suites.load import load_suite
from c4oracle.rl_eval.suites.make import make_suite
from c4oracle.rl_eval.suites.suite import Suite

__all__ = [
    "Agent",
    "AgentError",
    "AlphaZeroSettings",
    "Answers",
    "Audit",
    "Comparison",
    "Curves",
    "DistilSettings",
    "DqnSettings",
    "Estimate",
    "ExploitInterrupted",
    "Exploits",
    "Games",
    "GradeInterrupted",
    "ImitationSettings",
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
    "audit",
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
