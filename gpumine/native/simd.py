"""Bit instructions, and a vector of eight 64-bit words, for Numba kernels.

LLVM lowers a vector to one AVX-512 register, two AVX2 or four NEON ones. Words are int64
throughout, since Numba turns mixed signed and unsigned arithmetic into floats. On vectors `>>`
is a logical shift; on single words use `shift_right`.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from gpumine.native.jit import Builder, Context, Intrinsic, Ir, Signature, Type, address, helper, operation

LANES = 8
BLOCK = 64 * LANES  # columns in a vector
INT32_LANES = 2 * LANES  # int32s in a vector

type Words = Any  # a vector, which exists only in compiled code

_MICROCODED_PEXT = ("bdver4", "znver1", "znver2")
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FAST_PEXT = "+bmi2" in _FEATURES and (config.CPU_NAME or binding.get_host_cpu_name()) not in _MICROCODED_PEXT

_WORD, _INDEX, _BIT = ir.IntType(64), ir.IntType(32), ir.IntType(1)
_VECTOR = ir.VectorType(_WORD, LANES)


def words_for(columns: int) -> int:
    """Count the words of a bitmap, which is a whole number of vectors."""
    return (columns + BLOCK - 1) // BLOCK * LANES


compiled_words_for = helper(words_for)


def bitmap_of(flags: np.ndarray, words: int) -> np.ndarray:
    return np.packbits(np.pad(flags, (0, 64 * words - len(flags))), bitorder="little").view(np.int64)


def aligned(words: int) -> np.ndarray:
    """Allocate zeroed words that start on a cache line."""
    raw = np.zeros(words + LANES, np.int64)
    return raw[-raw.ctypes.data % 64 // 8 :][:words]


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = Vector()


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, kind: Vector) -> None:
        super().__init__(manager, kind, _VECTOR)


def _shuffle(builder: Builder, left: Ir, right: Ir, picks: list[int]) -> Ir:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, LANES)(picks))


def _widen(context: Context, builder: Builder, kind: Type, value: Ir) -> Ir:
    if kind == vector:
        return value
    word = context.cast(builder, value, kind, types.int64)
    single = builder.insert_element(_VECTOR(None), word, _INDEX(0))
    return _shuffle(builder, single, single, [0] * LANES)


def _llvm(builder: Builder, name: str, result: Ir, *args: Ir) -> Ir:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _define(instruction: str, *functions: object) -> None:
    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        return getattr(builder, instruction)(args[0], _widen(context, builder, signature.args[1], args[1]))

    for function in functions:
        operation(function, Vector, types.Type, typer=lambda *_: vector)(generate)


_define("and_", operator.and_, operator.iand)
_define("or_", operator.or_, operator.ior)
_define("xor", operator.xor)
_define("add", operator.add, operator.iadd)
_define("sub", operator.sub)
_define("shl", operator.lshift)
_define("lshr", operator.rshift)


def _counter(name: str, *flags: Ir) -> Ir:
    @intrinsic
    def count(_: object, value: Type) -> Intrinsic:
        kind, suffix = (vector, "v8i64") if value == vector else (types.int64, "i64")
        return kind(kind), lambda c, b, s, a: _llvm(b, f"llvm.{name}.{suffix}", a[0].type, a[0], *flags)

    return count


popcount = _counter("ctpop")
leading_zeros = _counter("ctlz", _BIT(0))
trailing_zeros = _counter("cttz", _BIT(0))


@intrinsic
def shift_right(_: object, word: Type, by: Type) -> Intrinsic:
    return types.int64(types.int64, types.int64), lambda c, builder, s, args: builder.lshr(*args)


@intrinsic
def splat(_: object, word: Type) -> Intrinsic:
    return vector(word), lambda context, builder, s, args: _widen(context, builder, word, args[0])


@intrinsic
def lane_numbers(_: object) -> Intrinsic:
    return vector(), lambda *_: _VECTOR(list(range(LANES)))


@intrinsic
def lane_of(_: object, value: Type, lane: Type) -> Intrinsic:
    return types.int64(vector, types.int64), lambda c, builder, s, args: builder.extract_element(*args)


@intrinsic
def load(_: object, span: Type, index: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        source = address(context, builder, signature, args, BLOCK // span.dtype.bitwidth)
        return builder.load(builder.bitcast(source, _VECTOR.as_pointer()), align=1)

    return vector(span, index), generate


@intrinsic
def store(_: object, span: Type, index: Type, value: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> None:
        target = address(context, builder, signature, args, BLOCK // span.dtype.bitwidth)
        builder.store(args[2], builder.bitcast(target, _VECTOR.as_pointer()), align=1)

    return types.none(span, index, vector), generate


@intrinsic
def load_word(_: object, span: Type, index: Type) -> Intrinsic:
    """Read eight bytes of a byte span as one word."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        source = address(context, builder, signature, args, 8)
        return builder.load(builder.bitcast(source, _WORD.as_pointer()), align=1)

    return types.int64(span, index), generate


@intrinsic
def prefetch(_: object, span: Type, index: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> None:
        target = builder.bitcast(address(context, builder, signature, args, 0), cgutils.voidptr_t)
        _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), target, _INDEX(0), _INDEX(3), _INDEX(1))

    return types.none(span, index), generate


@intrinsic
def total(_: object, value: Type) -> Intrinsic:
    """Add the lanes up."""
    return types.int64(vector), lambda c, b, s, a: _llvm(b, "llvm.vector.reduce.add.v8i64", _WORD, a[0])


@intrinsic
def preceding(_: object, earlier: Type, now: Type) -> Intrinsic:
    """Give each lane of `now` the word before it, `earlier` being the vector before `now`."""
    picks = list(range(LANES - 1, 2 * LANES - 1))
    return vector(vector, vector), lambda c, builder, s, args: _shuffle(builder, args[0], args[1], picks)


@intrinsic
def select(_: object, test: Type, if_set: Type, if_zero: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        return builder.select(builder.icmp_unsigned("!=", args[0], _VECTOR(None)), args[1], args[2])

    return vector(vector, vector, vector), generate


@intrinsic
def occupied(_: object, value: Type) -> Intrinsic:
    """Set one bit for each lane that isn't zero."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        flags = builder.icmp_unsigned("!=", args[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _WORD)

    return types.int64(vector), generate


@intrinsic
def exceeding(_: object, value: Type, limit: Type) -> Intrinsic:
    """Set one bit for each of the vector's int32s that is above `limit`."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        halves = ir.VectorType(_INDEX, INT32_LANES)
        single = builder.insert_element(halves(None), args[1], _INDEX(0))
        limits = builder.shuffle_vector(single, single, halves(None))
        flags = builder.icmp_signed(">", builder.bitcast(args[0], halves), limits)
        return builder.zext(builder.bitcast(flags, ir.IntType(INT32_LANES)), _WORD)

    return types.int64(vector, types.int32), generate


@intrinsic
def compare_fractions(_: object, a: Type, b: Type, c: Type, d: Type) -> Intrinsic:
    """Give the sign of a/b - c/d exactly, as that of a*d - c*b in 128 bits."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
        a, b, c, d = (builder.sext(arg, ir.IntType(128)) for arg in args)
        left, right = builder.mul(a, d), builder.mul(c, b)
        above, below = (builder.zext(builder.icmp_signed(op, left, right), _WORD) for op in "><")
        return builder.sub(above, below)

    return types.int64(*[types.int64] * 4), generate


@helper
def copy_short(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Copy a few items in whole vectors where there is room, which may write past them."""
    step = LANES * 8 // item_size(source)
    if count + step <= min(len(source), len(target)):
        for at in range(0, count, step):
            store(target, at, load(source, at))
    else:
        for at in range(count):
            target[at] = source[at]


@intrinsic
def item_size(_: object, span: Type) -> Intrinsic:
    return types.int64(span), lambda *_: _WORD(span.dtype.bitwidth // 8)


@intrinsic
def extract_bits(_: object, word: Type, mask: Type) -> Intrinsic:
    """Gather the bits of `word` that `mask` marks into its low end. This needs FAST_PEXT."""
    return types.int64(types.int64, types.int64), lambda c, b, s, args: _llvm(b, "llvm.x86.bmi.pext.64", _WORD, *args)
