"""The records of `layout` as a Numba type, so that a kernel can write `context.killers[empty] = cell`.

At run time a view is only a pointer. Its type holds a NumPy dtype, which gives it that dtype's
fields as attributes, or its elements by index. A part that is one word is read or written in one
piece, so threads may share it; any larger part is another view. Indices are not checked.

Reach a part through a view, never by adding to an int64 address. LLVM may take the wrong term of
such a sum for the pointer, and then assume that it is not zero: the cached copy of a kernel, which
is optimised twice, then uses another address than the copy that was just compiled.
"""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numba import int64, types, void
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from c4oracle.solver.search.tuned import layout
from c4oracle.solver.search.tuned.intrinsics import (
    I64,
    WORD_POINTER,
    Builder,
    Definition,
    NumbaType,
    Signature,
    Target,
    Value,
)

View: TypeAlias = Any
Context: TypeAlias = View
"""A view of a `layout.CONTEXT`."""

_WORD_BYTES = layout.WORD.itemsize


class ViewType(types.Type):
    """The type of a view of one dtype. Numba tells types apart by name, so each dtype needs its own."""

    def __init__(self, name: str, record: np.dtype[Any]) -> None:
        self.record = record
        super().__init__(name)

    def field_type(self, field: str) -> NumbaType:
        """The type of `view.field`."""
        return _part_type(f"{self.name}.{field}", self.record[field])

    def field_pointer(self, builder: Builder, view: Value, field: str) -> Value:
        """Emit a pointer to `view.field`."""
        assert self.record.fields
        offset = self.record.fields[field][1]
        return builder.gep(view, [I64(offset // _WORD_BYTES)])

    def element_type(self) -> NumbaType:
        """The type of `view[index]`."""
        return _part_type(f"{self.name}.element", self._element)

    def element_pointer(self, builder: Builder, view: Value, index: Value) -> Value:
        """Emit a pointer to `view[index]`."""
        words_before = builder.mul(index, I64(self._element.itemsize // _WORD_BYTES))
        return builder.gep(view, [words_before])

    @property
    def _element(self) -> np.dtype[Any]:
        return np.dtype((self.record.base, self.record.shape[1:]))


def _part_type(name: str, part: np.dtype[Any]) -> NumbaType:
    return int64 if part == layout.WORD else ViewType(name, part)


def _read_part(builder: Builder, part_type: NumbaType, pointer: Value) -> Value:
    return builder.load_atomic(pointer, "unordered", _WORD_BYTES) if part_type == int64 else pointer


def _write_word(builder: Builder, pointer: Value, value: Value) -> None:
    builder.store_atomic(value, pointer, "unordered", _WORD_BYTES)


@register_model(ViewType)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view_type: ViewType) -> None:
        super().__init__(manager, view_type, WORD_POINTER)


# view.field


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = ViewType

    def generic_resolve(self, view_type: ViewType, field: str) -> NumbaType:
        return view_type.field_type(field)


@lower_getattr_generic(ViewType)
def _get_field(target: Target, builder: Builder, view_type: ViewType, view: Value, field: str) -> Value:
    pointer = view_type.field_pointer(builder, view, field)
    return _read_part(builder, view_type.field_type(field), pointer)


@lower_setattr_generic(ViewType)
def _set_field(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value], field: str) -> None:
    view_type, value_type = signature.args
    view, value = arguments
    pointer = view_type.field_pointer(builder, view, field)
    _write_word(builder, pointer, target.cast(builder, value, value_type, int64))


# view[index]


@infer_global(operator.getitem)
class _GetElementTyping(AbstractTemplate):
    def generic(self, argument_types: Sequence[NumbaType], _: Any) -> Signature | None:
        view_type = argument_types[0]
        return view_type.element_type()(view_type, int64) if isinstance(view_type, ViewType) else None


@infer_global(operator.setitem)
class _SetElementTyping(AbstractTemplate):
    def generic(self, argument_types: Sequence[NumbaType], _: Any) -> Signature | None:
        view_type = argument_types[0]
        return void(view_type, int64, int64) if isinstance(view_type, ViewType) else None


@lower_builtin(operator.getitem, ViewType, int64)
def _get_element(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
    view, index = arguments
    pointer = signature.args[0].element_pointer(builder, view, index)
    return _read_part(builder, signature.return_type, pointer)


@lower_builtin(operator.setitem, ViewType, int64, int64)
def _set_element(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
    view, index, value = arguments
    pointer = signature.args[0].element_pointer(builder, view, index)
    _write_word(builder, pointer, value)
    return target.get_dummy_value()


# Between views and int64 addresses.


@intrinsic
def address_of(_: Target, view: NumbaType) -> Definition:
    """The address of a view."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.ptrtoint(arguments[0], I64)

    return int64(view), emit


def _viewer(name: str, record: np.dtype[Any]) -> Any:
    """A kernel function from an address to a view of the record there."""
    view_type = ViewType(name, record)

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.inttoptr(arguments[0], WORD_POINTER)

    @intrinsic
    def view_at(_: Target, address: NumbaType) -> Definition:
        return view_type(int64), emit

    return view_at


def _array_of(element: np.dtype[Any]) -> np.dtype[Any]:
    """An array of any length: a view ignores it."""
    return np.dtype((element, (1,)))


context_at = _viewer("Context", layout.CONTEXT)
weights_at = _viewer("Weights", layout.WEIGHTS)
job_at = _viewer("Job", layout.JOB)
jobs_at = _viewer("Jobs", _array_of(layout.JOB))
buckets_at = _viewer("Buckets", _array_of(layout.BUCKET))
words_at = _viewer("Words", _array_of(layout.WORD))
