"""Vectors of float32 lanes for Numba kernels, which LLVM maps onto any processor's SIMD.

Spelling the vectors out compiles faster than leaving loops to the vectoriser, always vectorises,
and fixes the order of every sum. Vectors add, subtract, multiply and divide, also with scalars.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 8
QUAD = 4
WIDE = 16
"""The lanes of a wide vector, which spreads the cost of finding an address over twice the work."""

_WORD = ir.IntType(32)
_FUSE = ("contract",)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def padded(count: int, lanes: int = LANES) -> int:
    """The next whole number of vectors."""
    return -(-count // lanes) * lanes


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    return _aligned(np.zeros(math.prod(shape) + 16, np.float32), shape)


def aligned_empty(*shape: int) -> NDArray[np.float32]:
    return _aligned(np.empty(math.prod(shape) + 16, np.float32), shape)


def _aligned(room: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """The part that starts on a cache line, so that no vector straddles two."""
    skip = -room.__array_interface__["data"][0] % 64 // 4
    return room[skip : skip + len(room) - 16].reshape(shape)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(name=f"float32x{lanes}")
        self.lanes = lanes


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _all(like: Any, value: float) -> Any:
    return like.type([value] * like.type.count)


def _bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(_WORD, vector.type.count))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Call `emit` with the builder and the arguments, each scalar copied into every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = context.get_value_type(_vector_among(signature.return_type, *signature.args))(None)

        def parallel_map(kind: Any, value: Any) -> Any:
            if isinstance(kind, _Vector):
                return value
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(zeros, scalar, _WORD(0))
            return builder.shuffle_vector(
                first, first, ir.VectorType(_WORD, zeros.type.count)(None)
            )

        return emit(builder, *map(parallel_map, signature.args, values))

    return generate


def _define_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda left, right: _vector_among(left, right))
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *operands)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    """Of the vector at a flat index of a contiguous float32 array."""
    kind = signature.args[0]
    assert (kind.dtype, kind.layout) == (types.float32, "C"), kind
    start = context.make_array(kind)(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(start, [index]), context.get_value_type(vector).as_pointer())


def _makers(vector: _Vector) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def load(typing: Any, array: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, vector), align=4)

        return vector(array, start), generate

    def splat(typing: Any, scalar: Any) -> Any:
        return vector(scalar), _lanewise(lambda builder, lanes: lanes)

    return _intrinsic(load), _intrinsic(splat)


load, splat = _makers(_Vector(LANES))
load_quad, splat_quad = _makers(_Vector(QUAD))
load_wide, splat_wide = _makers(_Vector(WIDE))


@_intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=4)

    return types.void(array, start, vector), generate


def _if_above(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_intrinsic
def if_above(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _vector_among(a, b, then, otherwise)(a, b, then, otherwise), _lanewise(_if_above)


@_intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return a(a, b), _lanewise(lambda builder, a, b: _if_above(builder, a, b, a, b))


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, sums: Any) -> Any:
        lanes = vector.lanes
        for step in range(1, lanes.bit_length()):
            partners = ir.VectorType(_WORD, lanes)([lane ^ lanes >> step for lane in range(lanes)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _WORD(0))

    return types.float32(vector), _lanewise(emit)


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    result = _all(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(result, x, flags=_FUSE)
        result = builder.fadd(product, _all(x, coefficient), flags=_FUSE)
    return result


def _exp2(*coefficients: float) -> Callable[..., Any]:
    """2^x for x up to 127, from a polynomial for 2^f on [-½, ½]; exactly 0 below -126.5."""

    def emit(builder: Any, x: Any) -> Any:
        x = _if_above(builder, x, _all(x, -127), x, _all(x, -127))
        # Adding this leaves round(x), biased as an exponent field is, in the low bits.
        rounder = _all(x, 1.5 * 2**23 + 127)
        shifted = builder.fadd(x, rounder)
        fraction, bits = builder.fsub(x, builder.fsub(shifted, rounder)), _bits(builder, shifted)
        power = builder.bitcast(builder.shl(bits, _all(bits, 23)), x.type)
        return builder.fmul(_polynomial(builder, fraction, coefficients), power, flags=_FUSE)

    return _lanewise(emit)


@_intrinsic
def rough_exp2(typing: Any, x: Any) -> Any:
    """Good to a relative 1e-4."""
    return x(x), _exp2(1.0, 0.69328293, 0.24221097, 0.05500893)


@_intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """Good to a relative 3e-7."""
    return x(x), _exp2(1.0, 0.69314698, 0.24022242, 0.05550734, 0.00967151, 0.00132647)


@_intrinsic
def log2(typing: Any, x: Any) -> Any:
    """The logarithm of a positive normal number, good to an absolute 1e-6."""

    def emit(builder: Any, x: Any) -> Any:
        bits, one = _bits(builder, x), _all(x, 1)
        above_root_half = builder.sub(bits, _all(bits, 0x3F3504F3))
        exponent = builder.ashr(above_root_half, _all(bits, 23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _all(bits, 23))), x.type)
        ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        odd_terms = tuple(2 / math.log(2) / power for power in (1, 3, 5, 7))
        series = _polynomial(builder, builder.fmul(ratio, ratio), odd_terms)
        return builder.fadd(builder.sitofp(exponent, x.type), builder.fmul(ratio, series))

    return x(x), _lanewise(emit)


@_intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


def _swap_float_mode(builder: Any, change: Callable[[Any], Any]) -> Any:
    """Change x86's MXCSR and return its old value. Other processors need no change."""
    if not binding.get_process_triple().startswith("x86_64"):
        return _WORD(0)
    cell = cgutils.alloca_once(builder, _WORD)
    access = ir.FunctionType(ir.VoidType(), [ir.IntType(8).as_pointer()])
    read, write = (
        cgutils.get_or_insert_function(builder.module, access, f"llvm.x86.sse.{name}")
        for name in ("stmxcsr", "ldmxcsr")
    )
    builder.call(read, [builder.bitcast(cell, access.args[0])])
    old = builder.load(cell)
    builder.store(change(old), cell)
    builder.call(write, [builder.bitcast(cell, access.args[0])])
    return old


@_intrinsic
def flush_subnormals(typing: Any) -> Any:
    """Subnormal results can take x86 a hundred times longer. Returns the mode to restore."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _swap_float_mode(builder, lambda old: builder.or_(old, _WORD(0x8040)))

    return types.uint32(), generate


@_intrinsic
def restore_float_mode(typing: Any, mode: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _swap_float_mode(builder, lambda old: values[0])

    return types.void(types.uint32), generate
