"""The database of exact scores, its builder, and the Oracle that answers from it."""

import importlib
from typing import TYPE_CHECKING, Any

from c4oracle.db.errors import DatabaseError
from c4oracle.db.oracle import Oracle

__all__ = ["DatabaseError", "Info", "Oracle", "Outcomes", "Verification", "build", "export", "info", "verify"]

if TYPE_CHECKING:
    from c4oracle.db.building.builder import build
    from c4oracle.db.exporting import export
    from c4oracle.db.outcomes import Outcomes
    from c4oracle.db.summary import Info, info
    from c4oracle.db.verification import Verification, verify
else:
    _HOMES = {
        "build": "building.builder",
        "export": "exporting",
        "Info": "summary",
        "Outcomes": "outcomes",
        "info": "summary",
        "Verification": "verification",
        "verify": "verification",
    }

    def __getattr__(name: str) -> Any:
        """These are imported when used, so that a look-up does not wait for them."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
