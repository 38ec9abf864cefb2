"""The file: blocks of scores, their manifest, and the LMDB storage around them. See db/format/README.md."""
