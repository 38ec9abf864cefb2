"""Grading, labelling and playing against agents."""

from c4oracle.rl_eval.agents.adapters import kaggle_agent, openspiel_bot, pettingzoo_policy
from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.arena.exploiting import exploit
from c4oracle.rl_eval.arena.matches import match
from c4oracle.rl_eval.arena.ratings import ladder
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.rl_eval.core.encodings import encode
from c4oracle.rl_eval.data.labelling import label_file
from c4oracle.rl_eval.data.reviewing import review
from c4oracle.rl_eval.data.sampling import sample
from c4oracle.rl_eval.grading.grader import compare, grade
from c4oracle.rl_eval.grading.report import Comparison, Report, load_report
from c4oracle.rl_eval.learning.training import train

__all__ = [
    "Agent",
    "AgentError",
    "Comparison",
    "Report",
    "compare",
    "encode",
    "exploit",
    "grade",
    "kaggle_agent",
    "label_file",
    "ladder",
    "load_agent",
    "load_report",
    "match",
    "openspiel_bot",
    "pettingzoo_policy",
    "review",
    "sample",
    "train",
]
