"""Eight int64 lanes as a Numba type.

LLVM lowers the one vector type to AVX-512, AVX2, SSE or NEON, whichever the CPU has. Python's
operators work on it, and an integer beside it is repeated in every lane. So a bitboard function
written once serves one position and all the children of a node: lane i is a move in column i.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import int64, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from c4oracle.solver.search.kernel.intrinsics import I32, I64, call_llvm

Lanes: TypeAlias = Any
"""Eight int64 values."""
Bits: TypeAlias = Any
"""One bitboard, or Lanes of them."""


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES, VECTOR = LanesType(), ir.VectorType(I64, 8)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, VECTOR)


def _widened(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arguments, with integers repeated in every lane if the result is Lanes."""

    def widen(value: Any, kind: Any) -> Any:
        if kind == LANES:
            return value
        scalar = context.cast(builder, value, kind, int64)
        if signature.return_type != LANES:
            return scalar
        first = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), scalar, I32(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(I32, 8), [0] * 8))

    return [widen(value, kind) for value, kind in zip(args, signature.args, strict=True)]


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, _: Any) -> Any:
            return LANES(*map(types.unliteral, args)) if LANES in args else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_widened(context, builder, signature, args))

    infer_global(function, types.Function(Template))
    for kinds in ((LanesType,), (LanesType, LanesType), (LanesType, types.Integer), (types.Integer, LanesType)):
        lower_builtin(function, *kinds)(generate)


_INSTRUCTIONS = {"and": "and_", "or": "or_", "xor": "xor", "add": "add", "sub": "sub", "mul": "mul"}
for _name, _instruction in {**_INSTRUCTIONS, "lshift": "shl", "rshift": "lshr"}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)
_define_operator(operator.invert, "not_")


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *_widened(context, builder, signature, args))

        return (LANES if LANES in (left, right) else int64)(left, right), generate

    return operation


minimum = _lanewise(lambda builder, x, y: builder.select(builder.icmp_signed("<", x, y), x, y))
equal = _lanewise(lambda builder, x, y: builder.sext(builder.icmp_signed("==", x, y), x.type))
"""All ones where the two are equal, zero elsewhere."""


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    kind, name = (LANES, "llvm.ctpop.v8i64") if value == LANES else (int64, "llvm.ctpop.i64")
    return kind(kind), lambda _, builder, __, args: call_llvm(builder, name, args[0].type, args)


@intrinsic
def largest(_: Any, value: Any) -> Any:
    """The largest lane, of lanes that each fit in 32 bits. AVX2 has no 64-bit maximum."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.VectorType(I32, 8))
        return builder.sext(call_llvm(builder, "llvm.vector.reduce.smax.v8i32", I32, [narrow]), I64)

    return int64(LANES), generate


@intrinsic
def zero_lanes(_: Any, value: Any) -> Any:
    """A set of lanes: bit i is set where lane i is zero."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        flags = builder.icmp_signed("==", args[0], ir.Constant(VECTOR, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(8)), I64)

    return int64(LANES), generate


@intrinsic
def in_lanes(_: Any, chosen: Any) -> Any:
    """All ones in the lanes of a set, zero in the others."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        flags = builder.bitcast(builder.trunc(args[0], ir.IntType(8)), ir.VectorType(ir.IntType(1), 8))
        return builder.sext(flags, VECTOR)

    return LANES(int64), generate


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    return int64(LANES, int64), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def load_lanes(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], VECTOR.as_pointer()), align=8)

    return LANES(int64), generate
