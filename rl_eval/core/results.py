"""Results that are saved as versioned JSON.

A result is a `msgspec.Struct`, and its JSON is its fields. A field whose default is None is left out while it is None.
How a result reads as text or as a page is for `render` to say, which registers each kind with the `as_` functions.
"""

import json
from collections.abc import Iterator
from functools import singledispatch
from itertools import islice
from typing import Any, ClassVar

import msgspec
import numpy as np

from c4oracle.solver.common.outputs import PathLike, atomic_output, write_text

_PIECES_AT_ONCE = 8192


@singledispatch
def as_text(result: object) -> str:
    """What a command prints of a result."""
    return repr(result)


@singledispatch
def as_page(result: "Document") -> str:
    """A result as one self-contained HTML page."""
    raise TypeError(f"a {type(result).__name__} has no page")


@singledispatch
def as_notebook(result: object) -> str | None:
    """A result as a fragment of HTML. With None, a notebook shows its repr."""
    return None


@singledispatch
def as_figure(result: object, metrics: list[str]) -> Any:
    """A result as a Matplotlib figure."""
    raise TypeError(f"a {type(result).__name__} has no figure")


class Displayed:
    """A result that a notebook shows as `as_notebook` says."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        return as_notebook(self)


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """Of a result."""


class Document(msgspec.Struct, Displayed):
    """A result that is saved as versioned JSON. `str` gives the summary that its command prints."""

    KIND: ClassVar[str]
    """The `kind` in its JSON."""
    FORMAT: ClassVar[int] = 1
    """The `format` in its JSON."""

    @property
    def data(self) -> dict[str, Any]:
        """A copy of everything, as it is in the JSON file."""
        copied: dict[str, Any] = json.loads("".join(self._json_pieces()))
        return copied

    def save_json(self, path: PathLike) -> None:
        """Write `data` to a file, whole or not at all. It takes no memory for a copy of the result.

        Args:
            path: The file. `-` is stdout.

        Raises:
            InputError: If the path cannot be written.
        """
        pieces = self._json_pieces()
        with atomic_output(path) as file:
            while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
                file.write(text.encode())
            file.write(b"\n")

    def _json_pieces(self) -> Iterator[str]:
        return json.JSONEncoder(indent=1, allow_nan=False, default=_encodable).iterencode(self)

    def __str__(self) -> str:
        return as_text(self)


def _encodable(value: Any) -> Any:
    """A Document's fields are converted one at a time, as they are written."""
    if not isinstance(value, Document):
        return msgspec.to_builtins(value, enc_hook=np.generic.item)
    members = {"format": value.FORMAT, "kind": value.KIND}
    for field in msgspec.structs.fields(value):
        member = getattr(value, field.name)
        if member is not None or field.required:
            members[field.encode_name] = member
    return members


class IllustratedDocument(Document):
    """A Document that can be saved as a page too."""

    def save_html(self, path: PathLike) -> None:
        """Write one self-contained page, with plots and boards, whole or not at all.

        Args:
            path: The file. `-` is stdout.

        Raises:
            InputError: If the path cannot be written.
        """
        write_text(path, as_page(self))
