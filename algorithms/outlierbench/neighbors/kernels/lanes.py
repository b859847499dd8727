"""Sixteen float32 values as one Numba value.

LLVM lowers the type to the vector registers of whichever processor it compiles for. Numba's loop
vectoriser cannot keep a block of sums in registers, or turn a comparison into a bit mask.
Offsets count the items of a C-contiguous array as if it were flat, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16

# Callers leave out the first argument, which a type checker cannot follow.
intrinsic: Any = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_NO_NAN = ("nnan", "nsz")
_HAS_BYTE_MASK = binding.get_process_triple().startswith("x86")  # in one instruction


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _operation(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The typing and code of an operation that `emit(builder, *values)` writes."""
    return result(*operands), lambda context, builder, signature, values: emit(builder, *values)


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v16f32")
    return builder.call(function, values, fastmath=_NO_NAN)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES([0] * LANES))


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _lanes(array, types.int64), emit


@intrinsic
def load_repeated(typing: Any, array: Any, offset: Any) -> Any:
    """One item of the array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return _repeat(builder, builder.load(builder.gep(data, [values[1]])))

    return _lanes(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.int64, _lanes), emit


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    return _operation(_lanes, (types.float32,), _repeat)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, (a, b), lambda builder, *values: builder.fadd(*values))


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, (a, b), lambda builder, *values: builder.fsub(*values))


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, (a, b), lambda builder, *values: builder.fmul(*values))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return _operation(_lanes, (a, b, c), lambda builder, *v: _call(builder, "fmuladd", *v))


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, (a, b), lambda builder, *values: _call(builder, "minnum", *values))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, (a, b), lambda builder, *values: _call(builder, "maxnum", *values))


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _operation(_lanes, (a,), lambda builder, value: _call(builder, "fabs", value))


@intrinsic
def if_at_most(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `a` is at most `b`, and `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", a, b), *choices)

    return _operation(_lanes, (a, b, then, otherwise), emit)


@intrinsic
def shift_in(typing: Any, before: Any, current: Any) -> Any:
    """`current` moved up one lane, with the last lane of `before` in its first."""
    picks = _INDICES(list(range(LANES - 1, 2 * LANES - 1)))
    return _operation(_lanes, (before, current), lambda b, *v: b.shuffle_vector(*v, picks))


@intrinsic
def at_most(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether lane i of `a` is at most lane i of `b`."""

    def emit(builder: Any, *values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return _operation(types.int64, (a, b), emit)


def _signs_of_bytes(builder: Any, passed: list[Any]) -> Any:
    """Takes byte j of each lane from the j-th comparison, and gathers the bytes' top bits."""
    bytes_, places = ir.VectorType(ir.IntType(8), 4 * LANES), range(4 * LANES)

    def blend(first: Any, second: Any, bit: int) -> Any:
        picks = [place + len(places) * bool(place & bit) for place in places]
        return builder.shuffle_vector(
            first, second, ir.VectorType(_INDICES.element, len(places))(picks)
        )

    a, b, c, d = (builder.bitcast(builder.sext(each, _INDICES), bytes_) for each in passed)
    signs = builder.icmp_signed("<", blend(blend(a, c, 2), blend(b, d, 2), 1), bytes_(None))
    return builder.bitcast(signs, ir.IntType(64))


def _halves_of_bytes(builder: Any, passed: list[Any]) -> Any:
    bytes_, pairs = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(ir.IntType(16), 8)
    marks = bytes_([0] * LANES)
    for j, each in enumerate(passed):
        mark = builder.and_(builder.sext(each, bytes_), bytes_([0x11 << j] * LANES))
        marks = builder.or_(marks, mark)
    # Both halves of a byte are alike, so the middle byte of each pair has two lanes' bits.
    middles = builder.lshr(builder.bitcast(marks, pairs), pairs([4] * 8))
    narrow = builder.trunc(middles, ir.VectorType(ir.IntType(8), 8))
    return builder.bitcast(narrow, ir.IntType(64))


@intrinsic
def at_most_of_four(typing: Any, values: Any, limits: Any) -> Any:
    """For two tuples of four: bit 4 * i + j says whether lane i of value j is at most its limit.

    This order costs a few byte operations, where a mask for each value costs four times as many.
    """

    def emit(builder: Any, *tuples: Any) -> Any:
        passed = [
            builder.fcmp_ordered("<=", *(builder.extract_value(each, j) for each in tuples))
            for j in range(4)
        ]
        return (_signs_of_bytes if _HAS_BYTE_MASK else _halves_of_bytes)(builder, passed)

    return _operation(types.int64, (values, limits), emit)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit set in a non-zero integer."""
    return _operation(types.int64, (types.int64,), lambda b, v: b.cttz(v, ir.IntType(1)(1)))
