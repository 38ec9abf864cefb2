"""The subcommands. `main` imports a module here only when one of its commands is run."""
