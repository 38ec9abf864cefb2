"""Choosing how to read a file's rows, where the user has not said."""
