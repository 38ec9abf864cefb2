"""Matches, the ladder, and the search for lines that beat an agent."""
