"""Vectors of eight float32 lanes for Numba kernels, which LLVM maps onto any processor's SIMD.

Spelling the vectors out compiles faster than leaving loops to the vectoriser, always vectorises,
and fixes the order of every sum. Vectors add, subtract, multiply and divide, also with scalars.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba import extending
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def padded(count: int) -> int:
    """The next whole number of vectors."""
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = 1
    for length in shape:
        size *= length
    room = np.zeros(size + 16, np.float32)
    skip = -room.ctypes.data % 64 // 4
    return room[skip : skip + size].reshape(shape)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="float32x8")


_vector = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each scalar copied into every lane."""

    def spread(kind: Any, value: Any) -> Any:
        scalar = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    pairs = zip(signature.args, values, strict=True)
    return [value if kind == _vector else spread(kind, value) for kind, value in pairs]


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature, values))

    return generate


def _define_operator(symbol: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return _vector if _vector in (left, right) else None

    type_callable(symbol)(lambda context: result)
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *operands)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), _FLOATS.as_pointer())


def _holds_vectors(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@_intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The vector at a flat index of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_vector(array, start), generate) if _holds_vectors(array) else None


@_intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, start, _vector), generate) if _holds_vectors(array) else None


@_intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    return _vector(scalar), _lanewise(lambda builder, vector: vector)


def _if_above(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_intrinsic
def if_above(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _vector(a, b, then, otherwise), _lanewise(_if_above)


@_intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _vector(a, b), _lanewise(lambda builder, a, b: _if_above(builder, a, b, a, b))


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _INTS([lane ^ distance for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_vector), _lanewise(emit)


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    result = _FLOATS([coefficients[-1]] * LANES)
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(result, x, flags=_FUSE)
        result = builder.fadd(product, _FLOATS([coefficient] * LANES), flags=_FUSE)
    return result


def _exp2(*coefficients: float) -> Callable[..., Any]:
    """2^x for x up to 127, from a polynomial for 2^f on [-½, ½]; exactly 0 below -126.5."""

    def emit(builder: Any, x: Any) -> Any:
        floor = _FLOATS([-127.0] * LANES)
        x = _if_above(builder, x, floor, x, floor)
        # Adding this leaves round(x), biased as an exponent field is, in the low bits.
        rounder = _FLOATS([1.5 * 2**23 + 127] * LANES)
        shifted = builder.fadd(x, rounder)
        fraction = builder.fsub(x, builder.fsub(shifted, rounder))
        power = builder.shl(builder.bitcast(shifted, _INTS), _INTS([23] * LANES))
        mantissa = _polynomial(builder, fraction, coefficients)
        return builder.fmul(mantissa, builder.bitcast(power, _FLOATS), flags=_FUSE)

    return _lanewise(emit)


@_intrinsic
def rough_exp2(typing: Any, x: Any) -> Any:
    """Good to a relative 1e-4."""
    return _vector(_vector), _exp2(1.0, 0.69328293, 0.24221097, 0.05500893)


@_intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """Good to float32's own rounding, nearly."""
    return _vector(_vector), _exp2(1.0, 0.69314698, 0.24022242, 0.05550734, 0.00967151, 0.00132647)


@_intrinsic
def log2(typing: Any, x: Any) -> Any:
    """The logarithm of a positive normal number, good to an absolute 1e-6."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.bitcast(x, _INTS)
        above_root_half = builder.sub(bits, _INTS([0x3F3504F3] * LANES))
        exponent = builder.ashr(above_root_half, _INTS([23] * LANES))
        mantissa = builder.sub(bits, builder.shl(exponent, _INTS([23] * LANES)))
        mantissa, one = builder.bitcast(mantissa, _FLOATS), _FLOATS([1.0] * LANES)
        ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        odd_terms = tuple(2 / np.log(2) / power for power in (1, 3, 5, 7))
        series = _polynomial(builder, builder.fmul(ratio, ratio), odd_terms)
        return builder.fadd(builder.sitofp(exponent, _FLOATS), builder.fmul(ratio, series))

    return _vector(_vector), _lanewise(emit)


@_intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return word(word), generate
