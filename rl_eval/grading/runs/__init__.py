"""Checkpoints as the steps of training runs, and their learning curves."""
