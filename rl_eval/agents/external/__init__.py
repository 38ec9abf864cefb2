"""Agents that run in other processes: Python files, Kaggle submissions and engines."""
