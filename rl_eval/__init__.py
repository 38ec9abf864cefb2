"""Grading, labelling and playing against agents."""

from c4oracle.rl_eval.agents.base import Agent, AgentError
from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.encodings import encode
from c4oracle.rl_eval.grading.grader import compare, grade
from c4oracle.rl_eval.grading.report import Comparison, Report, load_report
from c4oracle.rl_eval.labelling import label_file

__all__ = [
    "Agent",
    "AgentError",
    "Comparison",
    "Report",
    "compare",
    "encode",
    "grade",
    "label_file",
    "load_agent",
    "load_report",
]
