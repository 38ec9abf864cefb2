"""Results that are saved as versioned JSON.

A result is a dataclass, and its JSON is its fields. How it reads as text or as a page is for
`render` to say, which registers each kind of result with `as_text` and `as_page`.
"""

import json
from dataclasses import MISSING, Field, field, fields, is_dataclass
from functools import cached_property, singledispatch
from typing import Any, ClassVar, TypeVar, get_args

import msgspec

from c4oracle.solver import InputError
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
            data[_key_of(member)] = to_json(value)
    return data


def _key_of(member: Field[Any]) -> str:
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


Kind = TypeVar("Kind", bound=type[Document])


def opens_from_data(kind: Kind) -> Kind:
    """Let a dataclass be made from its JSON, as `Kind(data)`, as well as from its fields by name.

    That JSON becomes its `data`, so keys that it has no field for are kept.
    """
    from_fields: Any = kind.__init__

    def initialise(self: Any, data: dict[str, Any] | None = None, **values: Any) -> None:
        if data is None:
            from_fields(self, **values)
        else:
            from_fields(self, **_fields_from_json(kind, data))
            vars(self)["data"] = data

    kind.__init__ = initialise  # type: ignore[method-assign]
    return kind


def _fields_from_json(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for member in fields(kind):
        key = _key_of(member)
        if key in data:
            values[member.name] = _field_from_json(member, data[key])
        elif member.default is MISSING and member.default_factory is MISSING:
            raise InputError(f"it lacks the key '{key}'")
    return values


def _field_from_json(member: Field[Any], value: Any) -> Any:
    item_type: Any = next(iter(get_args(member.type)), None)
    holds_documents = hasattr(item_type, "KIND")
    try:
        if holds_documents:
            return [item_type(item) for item in msgspec.convert(value, list[dict[str, Any]])]
        return msgspec.convert(value, member.type)
    except msgspec.ValidationError as error:
        raise InputError(f"its '{_key_of(member)}' is malformed: {error}") from None
