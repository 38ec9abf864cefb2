"""Results as text, as HTML pages and for notebooks. Importing this tells `core.documents` how to show each."""

from c4oracle.rl_eval.render import (
    contests,
    grades,
    notebook_data,
    notebook_games,
    notebook_grades,
    pages,
    reviews,
    runs,
)

__all__ = ["contests", "grades", "notebook_data", "notebook_games", "notebook_grades", "pages", "reviews", "runs"]
