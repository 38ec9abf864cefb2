"""Results as text, as HTML pages and for notebooks. Importing this tells `core.results` how to show each."""

from c4oracle.rl_eval.render import html

__all__ = ["html"]
