"""A board size as a Numba type whose attributes are compile-time constants.

Kernels take such a value as their first argument, `board`. Numba compiles one copy of a kernel for
each size from the one source, and `board.area` or `board.stride` costs nothing at run time.
"""

from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import int64, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

from c4oracle.solver.board import Board
from c4oracle.solver.search.tuned.intrinsics import I64, Builder, NumbaType, Target, Value
from c4oracle.solver.search.tuned.layout import LANE_COUNT
from c4oracle.solver.search.tuned.vectors import LANES, VECTOR, Lanes


class Geometry(NamedTuple):
    """What a kernel may ask of its `board`. The attributes with no description are those of Board."""

    width: int
    height: int
    cells: int
    stride: int
    bits: int
    bottom: int
    area: int
    key_mask: int
    """Every bit that a key may have."""
    guard: int
    """The spare bit on top of each column."""
    upper: int
    """The top row and every second row below it: the even rows of 7x6."""
    columns: Lanes
    """In each lane, the cells of that column; none in a lane past the board's width."""
    actions: Lanes
    """In each lane, its own number."""


def _geometry_of(board: Board) -> Geometry:
    upper_rows = range(board.height - 1, -1, -2)
    columns = [board.column(action) for action in range(board.width)]
    spare_lanes = [0] * (LANE_COUNT - board.width)
    return Geometry(
        width=board.width,
        height=board.height,
        cells=board.cells,
        stride=board.stride,
        bits=board.bits,
        bottom=board.bottom,
        area=board.area,
        key_mask=(1 << board.bits) - 1,
        guard=board.bottom << board.height,
        upper=sum(board.bottom << row for row in upper_rows),
        columns=columns + spare_lanes,
        actions=list(range(LANE_COUNT)),
    )


_Constant: TypeAlias = int | list[int]


class GeometryType(types.Type):
    """The type of `board` for one size. The type holds all there is to know, so its values hold nothing."""

    def __init__(self, board: Board) -> None:
        self.board = board
        super().__init__(f"Geometry{board}")

    def constant(self, name: str) -> _Constant:
        """The value of one of Geometry's attributes. Lanes are a list."""
        return getattr(_geometry_of(self.board), name)


class GeometryArgument:
    """What Python passes for `board`."""

    def __init__(self, board: Board) -> None:
        self._numba_type_ = GeometryType(board)


register_model(GeometryType)(models.OpaqueModel)


@unbox(GeometryType)
def _unbox(geometry_type: GeometryType, argument: Value, unboxer: Any) -> Any:
    return NativeValue(unboxer.context.get_dummy_value())


@infer_getattr
class _AttributeTyping(AttributeTemplate):
    key = GeometryType

    def generic_resolve(self, geometry_type: GeometryType, name: str) -> NumbaType:
        return LANES if isinstance(geometry_type.constant(name), list) else int64


@lower_getattr_generic(GeometryType)
def _get_attribute(target: Target, builder: Builder, geometry_type: GeometryType, value: Value, name: str) -> Value:
    constant = geometry_type.constant(name)
    return ir.Constant(VECTOR if isinstance(constant, list) else I64, constant)
