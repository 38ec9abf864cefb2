"""Bit counting and raw memory access for kernels. Addresses are plain int64 values."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import int64, njit, void
from numba.core import cgutils
from numba.extending import intrinsic

I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)

OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = njit(no_cpython_wrapper=True, **OPTIONS)
inline = njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)


def call_llvm(builder: Any, name: str, result: Any, args: Sequence[Any]) -> Any:
    """Emit a call of one of LLVM's own intrinsics."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _word(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, I64.as_pointer())


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """Index of the lowest set bit; 64 for zero."""
    return int64(int64), lambda _, builder, __, args: builder.cttz(args[0], I1(0))


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.sub(I64(64), builder.ctlz(args[0], I1(0)))


@intrinsic
def load(_: Any, address: Any) -> Any:
    """Read a word in one piece, whatever other threads are writing."""
    return int64(int64), lambda _, builder, __, args: builder.load_atomic(_word(builder, args[0]), "unordered", 8)


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    """Write a word in one piece."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store_atomic(args[1], _word(builder, args[0]), "unordered", 8)
        return context.get_dummy_value()

    return void(int64, int64), generate


@intrinsic
def take_next(_: Any, address: Any) -> Any:
    """Add one to a counter that threads share, and return what it held."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _word(builder, args[0]), I64(1), "monotonic")

    return int64(int64), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [_word(builder, args[0]), I32(0), I32(3), I32(1)])
        return context.get_dummy_value()

    return void(int64), generate


@intrinsic
def weighted_sum(_: Any, values: Any, address: Any) -> Any:
    """The dot product of a tuple with the words at an address. A loop over a tuple compiles to a slow switch."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        total = I64(0)
        for index, value in enumerate(cgutils.unpack_tuple(builder, args[0])):
            weight = builder.load(builder.gep(_word(builder, args[1]), [I32(index)]))
            total = builder.add(total, builder.mul(value, weight))
        return total

    return int64(values, int64), generate
