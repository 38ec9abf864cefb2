"""The `c4oracle` command. Each subcommand is a thin layer over a Python call."""
