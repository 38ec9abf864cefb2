"""HTML for pages and notebooks, from the Jinja templates in each package's `templates` folder.

Everything is escaped, so a user's names stay text. Jinja is slow to import, so it waits until it is needed.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from c4oracle.solver.common.text import counted, printable

if TYPE_CHECKING:
    import jinja2

TEMPLATES = Path(__file__).parent / "templates"
_MOST_CHARACTERS = 600


def shortened(text: object, limit: int = _MOST_CHARACTERS) -> object:
    """Anything as harmless text, with its middle cut out past `limit` characters. Markup stays as it is."""
    if hasattr(text, "__html__"):
        return text
    plain = str(text)
    return printable(plain if len(plain) <= limit else f"{plain[: limit // 2]}…{plain[-limit // 2 :]}")


@cache
def environment(folder: Path, finalize: Callable[[object], object] | None = None) -> "jinja2.Environment":
    """For the templates in a `folder`, which may import those of TEMPLATES. `finalize` gets all that they print."""
    import jinja2

    loader = jinja2.FileSystemLoader([folder, TEMPLATES])
    made = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=finalize)
    made.filters |= {"count": "{:,}".format, "counted": counted, "shortened": shortened}
    made.globals["zip"] = zip
    return made


def fragment(result: object, folder: Path = TEMPLATES, **names: Any) -> str:
    """A result for a notebook: the macro with the name of its class, in the folder's `notebook.html`."""
    macros = environment(folder, shortened).get_template("notebook.html").make_module(names)
    name = next(kind.__name__ for kind in type(result).__mro__ if hasattr(macros, kind.__name__))
    return str(getattr(macros, name)(result)).strip()
