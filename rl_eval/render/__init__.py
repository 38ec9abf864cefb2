"""Results as text and as self-contained HTML pages. Importing this tells `core.documents` how to show each."""

from c4oracle.rl_eval.render import contests, grades, pages, reviews

__all__ = ["contests", "grades", "pages", "reviews"]
