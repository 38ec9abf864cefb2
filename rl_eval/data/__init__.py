"""Labelled files, data sets and reviews of games. See docs/data.md."""
