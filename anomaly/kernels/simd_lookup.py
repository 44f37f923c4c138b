"""Looking up an entry of a short array for each lane, by permuting registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import LANES, LanesType

# The entries among which one instruction picks: on AVX2, and on AVX-512.
_PAGE, _WIDE_PAGE = 8, 2 * LANES


def _load(builder: Any, data: Any, first: int, size: int) -> Any:
    start = builder.gep(data, [cgutils.int32_t(first)])
    pointer = builder.bitcast(start, ir.VectorType(ir.FloatType(), size).as_pointer())
    return builder.load(pointer, align=4)


def _in_page(builder: Any, data: Any, first: int, indices: Any) -> Any:
    """Pick lane by lane, in a form that LLVM makes one permutation of."""
    page, result = _load(builder, data, first, _PAGE), ir.VectorType(ir.FloatType(), LANES)(None)
    places = builder.and_(indices, indices.type([_PAGE - 1] * LANES))
    for lane in map(cgutils.int32_t, range(LANES)):
        entry = builder.extract_element(page, builder.extract_element(places, lane))
        result = builder.insert_element(result, entry, lane)
    return result


def _in_wide_page(builder: Any, data: Any, first: int, indices: Any) -> Any:
    low, high = _load(builder, data, first, LANES), _load(builder, data, first + LANES, LANES)
    kind = ir.FunctionType(low.type, [low.type, indices.type, high.type])
    name = "llvm.x86.avx512.vpermi2var.ps.512"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [low, indices, high]
    )


@intrinsic
def look_up(_: Any, array: Any, indices: Any, bits: Any) -> Any:
    """Return ``array[indices % 2**len(bits)]``, for single precision and three bits or more.

    ``bits`` is any tuple: its length, unlike a number, is known when compiling.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data, lanes = context.make_array(array)(context, builder, values[0]).data, values[1]
        _, _, features = context.codegen().magic_tuple()
        is_wide = "+avx512f" in features.split(",")

        def among(first: int, size: int) -> Any:
            if size == _WIDE_PAGE and is_wide:
                return _in_wide_page(builder, data, first, lanes)
            if size == _PAGE:
                return _in_page(builder, data, first, lanes)
            half = size // 2
            top_bit = builder.and_(lanes, lanes.type([half] * LANES))
            is_low = builder.icmp_unsigned("==", top_bit, lanes.type(None))
            return builder.select(is_low, among(first, half), among(first + half, half))

        return among(0, 2 ** len(bits))

    return LanesType(array.dtype)(array, indices, bits), generate
