"""How kernels are compiled, and the machine instructions that Python has no operator for.

An `@intrinsic` is called with the types of its arguments. It returns its signature, and a function
that emits its LLVM code. For a `view`, see `views`.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import int64, njit, void
from numba.core import cgutils
from numba.extending import intrinsic

NumbaType: TypeAlias = Any
Signature: TypeAlias = Any
Target: TypeAlias = Any
"""Numba's context for typing or for emitting code."""
Builder: TypeAlias = Any
"""Emits LLVM instructions."""
Value: TypeAlias = Any
"""The result of an LLVM instruction."""
Definition: TypeAlias = tuple[Signature, Callable[[Target, Builder, Signature, Sequence[Value]], Value]]

I1 = ir.IntType(1)
I32 = ir.IntType(32)
I64 = ir.IntType(64)
WORD_POINTER = I64.as_pointer()
_ZERO_IS_ALLOWED = I1(0)

OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = njit(no_cpython_wrapper=True, **OPTIONS)
"""Decorates a function that only kernels call."""
inline = njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
"""The same, for one whose calls must cost nothing."""


def call_llvm(builder: Builder, name: str, result_type: Any, arguments: Sequence[Value]) -> Value:
    """Emit a call of one of LLVM's own intrinsics."""
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


@intrinsic
def lowest_index(_: Target, bits: NumbaType) -> Definition:
    """The number of the lowest set bit; 64 for zero."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.cttz(arguments[0], _ZERO_IS_ALLOWED)

    return int64(int64), emit


@intrinsic
def bit_length(_: Target, number: NumbaType) -> Definition:
    """As `int.bit_length`."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        leading_zeros = builder.ctlz(arguments[0], _ZERO_IS_ALLOWED)
        return builder.sub(I64(I64.width), leading_zeros)

    return int64(int64), emit


@intrinsic
def take_next(_: Target, view: NumbaType) -> Definition:
    """Add one to the first word of a view, which threads may share, and return what it held."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return builder.atomic_rmw("add", arguments[0], I64(1), "monotonic")

    return int64(view), emit


@intrinsic
def prefetch(_: Target, view: NumbaType) -> Definition:
    """Start to bring a view into the cache, without waiting for it."""
    for_reading = I32(0)
    into_every_level = I32(3)
    as_data = I32(1)

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        pointer = arguments[0]
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, for_reading, into_every_level, as_data])
        return target.get_dummy_value()

    return void(view), emit


@intrinsic
def weighted_sum(_: Target, values: NumbaType, view: NumbaType) -> Definition:
    """The dot product of a tuple with the words of a view. A loop over a tuple compiles to a slow switch."""

    def emit(target: Target, builder: Builder, signature: Signature, arguments: Sequence[Value]) -> Value:
        packed_values, weights = arguments
        total = I64(0)
        for index, value in enumerate(cgutils.unpack_tuple(builder, packed_values)):
            # Plain loads would let LLVM put the values in a vector, where AVX2 is slow to count bits.
            weight = builder.load_atomic(builder.gep(weights, [I32(index)]), "unordered", I64.width // 8)
            total = builder.add(total, builder.mul(value, weight))
        return total

    return int64(values, view), emit
