"""Grading an agent against the truth. See docs/grading.md."""
