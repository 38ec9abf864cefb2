"""Results that are saved as versioned JSON.

A result is a dataclass, and its JSON is its fields. How it reads as text or as a page is for
`render` to say, which registers each kind of result with `as_text` and `as_page`.
"""

import json
from dataclasses import Field, field, fields, is_dataclass
from functools import cached_property, singledispatch
from typing import Any, ClassVar

from c4oracle.solver.common.outputs import PathLike, write_text


def json_key(key: str) -> Any:
    """A field that has another name in the JSON."""
    return field(metadata={"key": key})


def absent_if_none() -> Any:
    """A field that is None by default, and is then left out of the JSON."""
    return field(default=None, metadata={"absent_if_none": True})


def merged() -> Any:
    """A field that is a dataclass or None. In the JSON, its own fields stand among those of its owner."""
    return field(default=None, metadata={"absent_if_none": True, "merged": True})


def to_json(value: Any) -> Any:
    """A result, or a part of one, as plain dicts and lists."""
    if isinstance(value, Document):
        return {"format": value.FORMAT, "kind": value.KIND} | _fields_to_json(value)
    if is_dataclass(value):
        return _fields_to_json(value)
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value


def _fields_to_json(result: Any) -> dict[str, Any]:
    data = {}
    for member in fields(result):
        value = getattr(result, member.name)
        if value is None and member.metadata.get("absent_if_none"):
            continue
        if member.metadata.get("merged"):
            data.update(to_json(value))
        else:
            data[key_of(member)] = to_json(value)
    return data


def key_of(member: Field[Any]) -> str:
    """A field's name in the JSON."""
    return str(member.metadata.get("key", member.name))


@singledispatch
def as_text(result: "Document") -> str:
    """What a command prints of a result."""
    return repr(result)


@singledispatch
def as_page(result: "Document") -> str:
    """A result as one self-contained HTML page."""
    raise TypeError(f"a {type(result).__name__} has no page")


class Document:
    """A result that is saved as versioned JSON. `str` gives the summary that its command prints."""

    KIND: ClassVar[str]
    """The `kind` in its JSON."""
    FORMAT: ClassVar[int] = 1
    """The `format` in its JSON."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """Everything, as it is in the JSON file."""
        return dict(to_json(self))

    def save_json(self, path: PathLike) -> None:
        """Write `data` to a file, whole or not at all.

        Args:
            path: The file. `-` is stdout.

        Raises:
            InputError: If the path cannot be written.
        """
        write_text(path, json.dumps(self.data, indent=1, allow_nan=False) + "\n")

    def __str__(self) -> str:
        return as_text(self)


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
