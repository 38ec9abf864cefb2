"""Results that are saved as versioned JSON.

A result is a dataclass, and its JSON is its fields. How it reads as text or as a page is for
`render` to say, which registers each kind of result with `as_text`, `as_page` and `as_notebook`.
"""

import copy
import json
from collections.abc import Callable
from dataclasses import MISSING, Field, field, fields, is_dataclass
from functools import cache, cached_property, partial, singledispatch
from itertools import islice
from typing import Any, ClassVar, TypeVar, cast, get_args

import msgspec
import numpy as np

from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike, atomic_output, write_text

_PIECES_AT_ONCE = 8192
_PLAIN_TYPES = {type(None), bool, int, float, str}


def json_key(key: str) -> Any:
    """A field that has another name in the JSON."""
    return field(metadata={"key": key})


def absent_if_none() -> Any:
    """A field that is None by default, and is then left out of the JSON."""
    return field(default=None, metadata={"absent_if_none": True})


def merged() -> Any:
    """A field that is a dataclass or None. In the JSON, its own fields stand among those of its owner."""
    return field(default=None, metadata={"absent_if_none": True, "merged": True})


def unsaved() -> Any:
    """A field that is None by default, and is never in the JSON."""
    return field(default=None, metadata={"unsaved": True})


@cache
def _saved_fields(kind: Any) -> list[Field[Any]]:
    return [member for member in fields(kind) if not member.metadata.get("unsaved")]


def to_json(value: Any) -> Any:
    """A result, or a part of one, as plain dicts and lists."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, Document):
        return value.data
    if is_dataclass(value):
        return to_json(json_members(value))
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return value


def json_members(result: Any) -> dict[str, Any]:
    """The keys of a result's JSON, or of a part's, with values that are not yet converted. Nothing is copied.

    Once a Document's `data` has been made, it is the answer, since it may have been edited.
    """
    if isinstance(result, dict):
        return result
    if isinstance(result, Document) and "data" in vars(result):
        return result.data
    return _members(type(result), lambda member: getattr(result, member.name))


def _members(kind: Any, value_of: Callable[[Field[Any]], Any]) -> dict[str, Any]:
    members = {"format": kind.FORMAT, "kind": kind.KIND} if issubclass(kind, Document) else {}
    for member in _saved_fields(kind):
        value = value_of(member)
        if value is None and member.metadata.get("absent_if_none"):
            continue
        if member.metadata.get("merged"):
            members.update(json_members(value))
        else:
            members[_key_of(member)] = value
    return members


def _data_from_fields(kind: type["Document"], values: dict[str, Any]) -> dict[str, Any]:
    members = _members(kind, lambda member: values[member.name] if member.name in values else _default_of(member))
    return {key: to_json(value) for key, value in members.items()}


def _encodable(value: Any) -> Any:
    """The next level of a value that the JSON encoder does not know."""
    return value.item() if isinstance(value, np.generic) else json_members(value)


def _default_of(member: Field[Any]) -> Any:
    if member.default_factory is not MISSING:
        return member.default_factory()
    if member.default is MISSING:
        raise InputError(f"it lacks the key '{_key_of(member)}'")
    return member.default


def _key_of(member: Field[Any]) -> str:
    """A field's name in the JSON."""
    return str(member.metadata.get("key", member.name))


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

    def _repr_html_(self) -> str | None:
        return as_notebook(self)


class Document(Displayed):
    """A result that is saved as versioned JSON. `str` gives the summary that its command prints."""

    KIND: ClassVar[str]
    """The `kind` in its JSON."""
    FORMAT: ClassVar[int] = 1
    """The `format` in its JSON."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """Everything, as it is in the JSON file."""
        return _data_from_fields(type(self), vars(self))

    def save_json(self, path: PathLike) -> None:
        """Write `data` to a file, whole or not at all. It takes no memory for a copy of the result.

        Args:
            path: The file. `-` is stdout.

        Raises:
            InputError: If the path cannot be written.
        """
        pieces = json.JSONEncoder(indent=1, allow_nan=False, default=_encodable).iterencode(self)
        with atomic_output(path) as file:
            while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
                file.write(text.encode())
            file.write(b"\n")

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


Kind = TypeVar("Kind", bound=type[Any])
Result = TypeVar("Result", bound=Document)


def backed_by_data(kind: Kind) -> Kind:
    """Keep a dataclass's state in its JSON, `data`, and make each field a typed copy of one key of it.

    It is then made either from its fields by name, or as `Kind(data)`. Keys that it has no field for
    are kept, and an edit of `data` shows in its fields, its text and its page.
    """

    def initialise(self: Any, data: dict[str, Any] | None = None, **values: Any) -> None:
        self.data = _data_from_fields(kind, values) if data is None else data
        for member in fields(kind):
            if member.metadata.get("unsaved"):
                setattr(self, member.name, values.get(member.name))
        self._parts = [
            part for member in fields(kind) if _holds_documents(member) for part in values.get(member.name, ())
        ]

    kind.__init__ = initialise
    for member in _saved_fields(cast(type, kind)):
        setattr(kind, member.name, property(partial(_read_field, member)))
    return kind


def changed(document: Result, **values: Any) -> Result:
    """As `dataclasses.replace` for a result that is `backed_by_data`, without converting the fields that stay."""
    kind: Any = type(document)
    saved = {member.name: member for member in _saved_fields(kind)}

    def value_of(member: Field[Any]) -> Any:
        return to_json(values[member.name]) if member.name in values else document.data.get(_key_of(member))

    result = copy.copy(document)
    vars(result).update({name: value for name, value in values.items() if name not in saved})
    result.data = _members(kind, value_of)
    return result


def check_fields(document: Any) -> None:
    """Read every field of a result that is `backed_by_data`. Raises InputError at one that is missing or malformed."""
    for member in fields(document):
        value = getattr(document, member.name)
        if _holds_documents(member):
            for item in value:
                check_fields(item)


def _holds_documents(member: Field[Any]) -> bool:
    return any(hasattr(item_type, "KIND") for item_type in get_args(member.type))


def _read_field(member: Field[Any], document: Document) -> Any:
    key = _key_of(member)
    if key not in document.data:
        return _default_of(member)
    try:
        if _holds_documents(member):
            (item_type,) = get_args(member.type)
            given = {id(part.data): part for part in vars(document).get("_parts", ())}  # with their unsaved fields
            return [given.get(id(item)) or item_type(item) for item in _checked_objects(document.data[key])]
        return msgspec.convert(document.data[key], member.type)
    except msgspec.ValidationError as error:
        raise InputError(f"its '{key}' is malformed: {error}") from None


def _checked_objects(value: Any) -> Any:
    """A list of JSON objects itself, not a copy, so that an edit of one reaches its owner."""
    msgspec.convert(value, list[dict[str, Any]])
    return value
