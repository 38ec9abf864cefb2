"""Helpers that every package uses. They know nothing of any game, and sit here because `solver` is the lowest layer."""
