"""Exact Connect-4 scores, a perfect opponent, and grades for agents.

These are the names that most programs need. `c4oracle.solver`, `c4oracle.db` and `c4oracle.rl_eval` have the rest.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Oracle", "Position", "grade", "label", "match"]

if TYPE_CHECKING:
    from c4oracle.db import Oracle
    from c4oracle.rl_eval import grade, label, match
    from c4oracle.solver import Position
else:
    _HOMES = {"Oracle": "db", "Position": "solver", "grade": "rl_eval", "label": "rl_eval", "match": "rl_eval"}

    def __getattr__(name: str) -> Any:
        """Each is imported when used, so that a look-up does not wait for the grader."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
