"""Eight int64 lanes as a Numba type.

LLVM lowers the one vector type to AVX-512, AVX2, SSE or NEON, whichever the CPU has. Python's
operators work on it, and an integer beside it is repeated in every lane. So a bitboard function
written once serves one position and all the children of a node: lane i is a move in column i.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import int64, types, void
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from c4oracle.solver.search.tuned.intrinsics import (
    I1,
    I32,
    I64,
    Builder,
    Definition,
    NumbaType,
    Signature,
    Target,
    Value,
    call_llvm,
)
from c4oracle.solver.search.tuned.layout import LANE_COUNT, WORD

Lanes: TypeAlias = Any
"""Eight int64 values."""
Bits: TypeAlias = Any
"""One bitboard, or Lanes of them."""
LaneSet: TypeAlias = int
"""Some of the lanes: bit i stands for lane i."""

ALL_LANES: LaneSet = (1 << LANE_COUNT) - 1

_, _, _CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()
COUNTS_BITS_IN_LANES = {"+avx512vpopcntdq", "+avx512bw"} <= set(_CPU_FEATURES.split(","))
"""Whether the CPU has the instructions of AVX-512 for `popcount` of Lanes and for `look_up`."""


class LanesType(types.Type):
    """The type of Lanes."""

    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = LanesType()
VECTOR = ir.VectorType(I64, LANE_COUNT)
_NARROW_VECTOR = ir.VectorType(I32, LANE_COUNT)
_SHORTS = ir.VectorType(ir.IntType(16), 4 * LANE_COUNT)
_FLAG_VECTOR = ir.VectorType(I1, LANE_COUNT)
_PACKED_FLAGS = ir.IntType(LANE_COUNT)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        super().__init__(manager, lanes_type, VECTOR)


def _in_every_lane(builder: Builder, scalar: Value) -> Value:
    in_first_lane = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), scalar, I32(0))
    all_from_first_lane = ir.Constant(_NARROW_VECTOR, [0] * LANE_COUNT)
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


def _widened(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> list[Value]:
    """The arguments, with integers repeated in every lane if the result is Lanes."""

    def widen(value: Value, value_type: NumbaType) -> Value:
        if value_type == LANES:
            return value
        scalar = target.cast(builder, value, value_type, int64)
        return _in_every_lane(builder, scalar) if signature.return_type == LANES else scalar

    return [widen(value, value_type) for value, value_type in zip(arguments, signature.args, strict=True)]


# Python's operators.

_OPERAND_TYPES = [(LanesType,), (LanesType, LanesType), (LanesType, types.Integer), (types.Integer, LanesType)]
_OPERATORS_BY_INSTRUCTION: dict[str, list[Callable[..., Any]]] = {
    "and_": [operator.and_, operator.iand],
    "or_": [operator.or_, operator.ior],
    "xor": [operator.xor, operator.ixor],
    "not_": [operator.invert],
    "add": [operator.add, operator.iadd],
    "sub": [operator.sub, operator.isub],
    "mul": [operator.mul, operator.imul],
    "shl": [operator.lshift, operator.ilshift],
    "lshr": [operator.rshift, operator.irshift],
}


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    class Typing(AbstractTemplate):
        key = function

        def generic(self, argument_types: Sequence[NumbaType], _: Any) -> Signature | None:
            return LANES(*map(types.unliteral, argument_types)) if LANES in argument_types else None

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        operands = _widened(target, builder, signature, arguments)
        return getattr(builder, instruction)(*operands)

    infer_global(function, types.Function(Typing))
    for operand_types in _OPERAND_TYPES:
        lower_builtin(function, *operand_types)(emit)


for _instruction, _functions in _OPERATORS_BY_INSTRUCTION.items():
    for _function in _functions:
        _define_operator(_function, _instruction)


# Functions of one integer or of Lanes alike.


def _result_type(*argument_types: NumbaType) -> NumbaType:
    return LANES if LANES in argument_types else int64


@intrinsic
def minimum(_: Target, left: NumbaType, right: NumbaType) -> Definition:
    """The smaller of the two, in each lane."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        first, second = _widened(target, builder, signature, arguments)
        return builder.select(builder.icmp_signed("<", first, second), first, second)

    return _result_type(left, right)(left, right), emit


@intrinsic
def where_zero(_: Target, bits: NumbaType) -> Definition:
    """All ones in each lane that is zero, and zero in the others. Masking with it stands in for an `if`."""
    bits_type = _result_type(bits)

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.sext(_is_zero(builder, arguments[0]), arguments[0].type)

    return bits_type(bits_type), emit


def _is_zero(builder: Builder, value: Value) -> Value:
    return builder.icmp_signed("==", value, ir.Constant(value.type, None))


@intrinsic
def popcount(_: Target, bits: NumbaType) -> Definition:
    """The number of set bits, in each lane."""
    bits_type = _result_type(bits)
    name = "llvm.ctpop.v8i64" if bits_type == LANES else "llvm.ctpop.i64"

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return call_llvm(builder, name, arguments[0].type, arguments)

    return bits_type(bits_type), emit


@intrinsic
def lowest_indices(_: Target, lanes: NumbaType) -> Definition:
    """`lowest_index` in each lane."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        zero_is_undefined = I1(0)
        return call_llvm(builder, "llvm.cttz.v8i64", VECTOR, [arguments[0], zero_is_undefined])

    return LANES(LANES), emit


# Between Lanes and integers.


@intrinsic
def largest(_: Target, lanes: NumbaType) -> Definition:
    """The largest lane, of lanes that each fit in 32 bits. AVX2 has no 64-bit maximum."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        narrow = builder.trunc(arguments[0], _NARROW_VECTOR)
        maximum = call_llvm(builder, "llvm.vector.reduce.smax.v8i32", I32, [narrow])
        return builder.sext(maximum, I64)

    return int64(LANES), emit


@intrinsic
def zero_lanes(_: Target, lanes: NumbaType) -> Definition:
    """The LaneSet of the lanes that are zero."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        flags = _is_zero(builder, arguments[0])
        return builder.zext(builder.bitcast(flags, _PACKED_FLAGS), I64)

    return int64(LANES), emit


@intrinsic
def in_lanes(_: Target, lane_set: NumbaType) -> Definition:
    """All ones in the lanes of a LaneSet, and zero in the others."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        flags = builder.bitcast(builder.trunc(arguments[0], _PACKED_FLAGS), _FLAG_VECTOR)
        return builder.sext(flags, VECTOR)

    return LANES(int64), emit


@intrinsic
def lane(_: Target, lanes: NumbaType, index: NumbaType) -> Definition:
    """The value in one lane."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.extract_element(*arguments)

    return int64(LANES, int64), emit


@intrinsic
def store_lanes(_: Target, view: NumbaType, lanes: NumbaType) -> Definition:
    """Write the first eight words of a view."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        pointer, vector = arguments
        builder.store(vector, builder.bitcast(pointer, VECTOR.as_pointer()), align=WORD.itemsize)
        return target.get_dummy_value()

    return void(view, LANES), emit


@intrinsic
def sum_where_set(_: Target, flags: NumbaType, view: NumbaType) -> Definition:
    """For a tuple of Lanes and a word for each: in each lane, the sum of the words of those that are not zero there."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        packed_flags, weights = arguments
        total = ir.Constant(VECTOR, None)
        for index, flag in enumerate(cgutils.unpack_tuple(builder, packed_flags)):
            weight = _in_every_lane(builder, builder.load(builder.gep(weights, [I32(index)])))
            total = builder.add(total, builder.select(_is_zero(builder, flag), ir.Constant(VECTOR, None), weight))
        return total

    return LANES(flags, view), emit


@intrinsic
def load_lanes(_: Target, view: NumbaType) -> Definition:
    """The first eight words of a view."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.load(builder.bitcast(arguments[0], VECTOR.as_pointer()), align=WORD.itemsize)

    return LANES(view), emit


@intrinsic
def look_up(_: Target, view: NumbaType, indices: NumbaType) -> Definition:
    """In each lane, the entry of a `layout.SHORTS` at that lane's index. Only where `COUNTS_BITS_IN_LANES`."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        pointer, lanes = arguments
        halves = builder.bitcast(pointer, _SHORTS.as_pointer())
        low, high = (builder.load(builder.gep(halves, [I32(half)]), align=WORD.itemsize) for half in range(2))
        operands = [low, builder.bitcast(lanes, _SHORTS), high]
        found = call_llvm(builder, "llvm.x86.avx512.vpermi2var.hi.512", _SHORTS, operands)
        lowest_shorts = builder.trunc(builder.bitcast(found, VECTOR), ir.VectorType(_SHORTS.element, LANE_COUNT))
        return builder.sext(lowest_shorts, VECTOR)

    return LANES(view, LANES), emit


@intrinsic
def weighted_lanes(_: Target, values: NumbaType, view: NumbaType) -> Definition:
    """`weighted_sum` in each lane, of values and words that fit in 32 bits. A wider product is slow."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        def narrowed(lanes: Value) -> Value:
            return builder.sext(builder.trunc(lanes, _NARROW_VECTOR), VECTOR)

        packed_values, weights = arguments
        total = ir.Constant(VECTOR, None)
        for index, value in enumerate(cgutils.unpack_tuple(builder, packed_values)):
            weight = _in_every_lane(builder, builder.load(builder.gep(weights, [I32(index)])))
            total = builder.add(total, builder.mul(narrowed(value), narrowed(weight)))
        return total

    return LANES(values, view), emit
