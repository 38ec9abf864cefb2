"""Suites: labelled positions to grade on. See docs/suites.md."""
