"""A board size as a Numba type whose attributes are compile-time constants.

Kernels take such a value as their first argument, `g`. Numba compiles one copy of a kernel for
each size from the one source, and `g.area` or `g.stride` costs nothing at run time.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import int64, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

from c4oracle.solver.board import Board
from c4oracle.solver.search.kernel.intrinsics import I64
from c4oracle.solver.search.kernel.vectors import LANES, VECTOR

Geometry: TypeAlias = Any


def _constants(board: Board) -> dict[str, int | list[int]]:
    return {
        "width": board.width,
        "height": board.height,
        "cells": board.cells,
        "stride": board.stride,
        "bits": board.bits,
        "key_mask": (1 << board.bits) - 1,
        "bottom": board.bottom,
        "guard": board.bottom << board.height,
        "area": board.area,
        # The top row and every second row below it: the even rows of 7x6.
        "upper": board.bottom * sum(1 << row for row in range(board.height - 1, -1, -2)),
        "columns": [board.column(action) for action in range(board.width)] + [0] * (8 - board.width),
        "actions": list(range(8)),
    }


class GeometryType(types.Type):
    def __init__(self, board: Board) -> None:
        self.board = board
        super().__init__(f"Geometry{board}")


class GeometryArgument:
    """What Python passes for `g`."""

    def __init__(self, board: Board) -> None:
        self._numba_type_ = GeometryType(board)


register_model(GeometryType)(models.OpaqueModel)


@unbox(GeometryType)
def _unbox(_: Any, __: Any, unboxer: Any) -> Any:
    return NativeValue(unboxer.context.get_dummy_value())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = GeometryType

    def generic_resolve(self, geometry: GeometryType, name: str) -> Any:
        return LANES if isinstance(_constants(geometry.board)[name], list) else int64


@lower_getattr_generic(GeometryType)
def _lower_attribute(_: Any, __: Any, geometry: GeometryType, ___: Any, name: str) -> Any:
    value = _constants(geometry.board)[name]
    return ir.Constant(VECTOR if isinstance(value, list) else I64, value)
