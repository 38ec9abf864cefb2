"""Reading positions from users' files, and writing labelled ones. See docs/data.md."""
