"""A numba type that holds one number for each of 16 jets, in vector registers.

A jet is too small to fill vector instructions, and its clustering is one long chain
of dependent steps. So kernels work on 16 jets side by side, one in each *lane*, with
the arithmetic that they would use for a single jet. LLVM maps that to AVX-512, AVX2
or NEON. Lanes never mix, so a jet's result does not depend on its neighbours.

A *table* is a C-contiguous array of shape ``(rows, LANES)``. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

LANES = 16
_CACHE_LINE = 64

Lanes: TypeAlias = Any
Table: TypeAlias = NDArray[Any]


@register_jitable
def new_table(rows: int, dtype: Any) -> Table:
    """Allocate, inside a kernel, a table whose rows start on cache lines."""
    memory = np.empty(rows * LANES + _CACHE_LINE, dtype)
    start = -np.int64(memory.ctypes.data) % _CACHE_LINE // memory.itemsize
    return memory[start : start + rows * LANES].reshape(rows, LANES)


class LanesType(types.Type):
    """The type of a number for each lane."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_MASK = LanesType(types.boolean)
_Emitter: TypeAlias = Callable[..., Any]


def _first_lanes(*kinds: Any) -> LanesType | None:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), None)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, to: Any) -> Any:
    if isinstance(kind, LanesType):
        return value
    if not isinstance(to, LanesType):
        return context.cast(builder, value, kind, to)
    empty = context.get_value_type(to)(None)
    scalar = context.cast(builder, value, kind, to.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, LANES)(None))


def _elementwise(emit: _Emitter, *kinds: Any, result: Any = None) -> Any:
    """Give the signature and code of an operation on lanes and broadcast scalars."""
    numbers = (kind for kind in kinds if kind != _MASK)
    common = _first_lanes(*numbers) or _first_lanes(*kinds) or types.float64

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = zip(values, kinds, strict=True)
        return emit(builder, *(_broadcast(context, builder, *x, common) for x in operands))

    return (result or common)(*kinds), generate


def _llvm(name: str) -> _Emitter:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        suffix = (
            f"v{LANES}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else "f64"
        )
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * len(operands)), f"llvm.{name}.{suffix}"
        )
        return builder.call(function, operands)

    return emit


def _are_integers(value: Any) -> bool:
    return isinstance(value.type.element, ir.IntType)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return (builder.add if _are_integers(a) else builder.fadd)(a, b)


def _comparison(symbol: str) -> _Emitter:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return (builder.icmp_unsigned if _are_integers(a) else builder.fcmp_ordered)(symbol, a, b)

    return emit


def _binary(emit: _Emitter) -> Any:
    return intrinsic(lambda _, a, b: _elementwise(emit, a, b))


def _choose(symbol: str) -> Any:
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b))


sqrt = intrinsic(lambda _, x: _elementwise(_llvm("sqrt"), x))
power = _binary(_llvm("pow"))
minimum = _choose("<")
maximum = _choose(">")
where = intrinsic(lambda _, mask, a, b: _elementwise(ir.IRBuilder.select, mask, a, b))


def rint(x: Lanes) -> Lanes:
    """Round to the nearest integer. Like :func:`fma`, it also takes numbers and arrays."""
    return np.rint(x)


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Multiply and add."""
    return a * b + c


def _lowering(emit: _Emitter) -> _Emitter:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _elementwise(emit, *signature.args)[1](context, builder, signature, values)

    return generate


def _define_operator(function: Any, emit: _Emitter, result: Any = None) -> None:
    # Not by @overload, which would compile a function for each pair of types.
    def signature(a: Any, b: Any) -> Any:
        return _elementwise(emit, a, b, result=result)[0] if _first_lanes(a, b) else None

    type_callable(function)(lambda _: signature)
    for kinds in [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]:
        lower_builtin(function, *kinds)(_lowering(emit))


type_callable(rint)(lambda _: lambda x: x)
type_callable(fma)(lambda _: lambda a, b, c: _first_lanes(a, b, c) or types.float64)
lower_builtin(rint, types.Any)(_lowering(_llvm("rint")))
lower_builtin(fma, types.Any, types.Any, types.Any)(_lowering(_llvm("fmuladd")))
_define_operator(operator.add, _add)
_define_operator(operator.iadd, _add)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.xor, ir.IRBuilder.xor)
_define_operator(operator.lt, _comparison("<"), _MASK)
_define_operator(operator.le, _comparison("<="), _MASK)
_define_operator(operator.gt, _comparison(">"), _MASK)
_define_operator(operator.ge, _comparison(">="), _MASK)
_define_operator(operator.eq, _comparison("=="), _MASK)


@intrinsic
def full(_: Any, value: Any) -> Any:
    """Repeat a number in every lane."""
    kind = LanesType(value)
    return kind(value), lambda context, builder, _, values: _broadcast(
        context, builder, values[0], value, kind
    )


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Tell whether a comparison holds in at least one lane."""
    bits = ir.IntType(LANES)
    return types.boolean(mask), lambda _, builder, __, values: builder.icmp_unsigned(
        "!=", builder.bitcast(values[0], bits), bits(0)
    )


@intrinsic
def to_float32(_: Any, value: Any) -> Any:
    """Round to single precision."""
    kind = LanesType(types.float32)
    return kind(value), lambda context, builder, _, values: builder.fptrunc(
        values[0], context.get_value_type(kind)
    )


@intrinsic
def to_float64(_: Any, value: Any) -> Any:
    """Widen to double precision."""
    kind = LanesType(types.float64)
    return kind(value), lambda context, builder, _, values: builder.fpext(
        values[0], context.get_value_type(kind)
    )


@intrinsic
def rotate_right(_: Any, integers: Any, bits: Any) -> Any:
    """Turn each lane's bits towards the low end; a negative number turns them the other way."""
    return _elementwise(lambda builder, x, by: _llvm("fshr")(builder, x, x, by), integers, bits)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, row = signature.args[:2]
    data = context.make_array(table)(context, builder, values[0]).data
    rows = builder.bitcast(data, context.get_value_type(LanesType(table.dtype)).as_pointer())
    return builder.gep(rows, [context.cast(builder, values[1], row, types.intp)])


def _lane_pointers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    indices = ir.VectorType(cgutils.int32_t, LANES)
    starts = builder.mul(builder.fptosi(values[1], indices), indices([LANES] * LANES))
    offsets = builder.add(starts, indices(list(range(LANES))))
    for lane in map(cgutils.int32_t, range(LANES)):
        yield lane, builder.gep(data, [builder.extract_element(offsets, lane)])


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """Read a row of a table. Lanes as the ``row`` give each lane a row of its own."""
    kind = LanesType(table.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(row, LanesType):
            return builder.load(_row_pointer(context, builder, signature, values), align=4)
        result = context.get_value_type(kind)(None)
        for lane, pointer in _lane_pointers(context, builder, signature, values):
            result = builder.insert_element(result, builder.load(pointer), lane)
        return result

    return kind(table, row), generate


@intrinsic
def store(_: Any, table: Any, row: Any, value: Any) -> Any:
    """Write a row of a table, addressed as in :func:`load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(row, LanesType):
            builder.store(values[2], _row_pointer(context, builder, signature, values), align=4)
            return
        for lane, pointer in _lane_pointers(context, builder, signature, values):
            builder.store(builder.extract_element(values[2], lane), pointer)

    return types.void(table, row, value), generate
