"""Results as text, as HTML pages and for notebooks. Importing this tells `core.documents` how to show each."""

from c4oracle.rl_eval.render import pages

__all__ = ["pages"]
