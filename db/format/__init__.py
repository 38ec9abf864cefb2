"""The file: blocks of scores, their manifest, and the LMDB storage around them. See docs/database-format.md."""
