"""Suites: labelled positions to grade on. See docs/grading.md."""
