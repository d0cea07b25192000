"""A float32 vector of the machine's own width, for use inside kernels.

Vectors add, subtract, multiply and divide with each other and with numbers. Arrays are read as flat runs of
float32 with no bounds checks, so a caller must allocate whole vectors.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES if config.CPU_FEATURES is not None else codegen.get_host_cpu_features()  # type: ignore[attr-defined]
LANES = 16 if "+avx512f" in _FEATURES else 8
QUAD = 4
"""Processors move numbers most cheaply within each group of this many lanes."""
ROUNDER = 1.5 * 2**23
"""Adding this to a float32 rounds it to a whole number, which the sum's lowest bits then hold."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = ir.Constant(_INTEGERS, 23)
_ROOT_HALF_BITS = ir.Constant(_INTEGERS, 0x3F3504F3)

Vector = Any
"""In annotations: a value that exists only in compiled code."""


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _FLOATS)


_VECTOR = _VectorType()


def _convert(context: Any, builder: Any, role: str, kind: Any, value: Any) -> Any:
    if role == "array":
        return context.data_model_manager[kind].get(builder, value, "data")
    if role == "index":
        return context.cast(builder, value, kind, types.int64)
    if kind == _VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


def _operation(result: Any, *roles: str) -> Callable[[Callable[..., Any]], Any]:
    """Turn ``emit(builder, *values)``, which writes LLVM instructions, into a function that kernels call.

    An argument's role says how it arrives: a "vector" (a number is copied to every lane), an "array" (as a
    pointer to its data) or an "index" (as an int64). A ``result`` of None is an item of the first array.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                arguments = zip(roles, kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
                value = emit(builder, *(_convert(context, builder, *argument) for argument in arguments))
                return context.get_dummy_value() if value is None else value

            returned = kinds[0].dtype if result is None else result
            return returned(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _address(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), _FLOATS.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, **options)


@_operation(_VECTOR, "vector")
def splat(builder: Any, number: Any) -> Any:
    """A number in every lane."""
    return number


@_operation(_VECTOR, "array", "index")
def load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_address(builder, array, index), align=4)


@_operation(None, "array", "index")
def item(builder: Any, array: Any, index: Any) -> Any:
    """``array.flat[index]``, without the test for a negative index."""
    return builder.load(builder.gep(array, [index]))


@_operation(types.none, "array", "index", "vector")
def store(builder: Any, array: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, index), align=4)


@_operation(types.none, "array", "index", "vector")
def add_to(builder: Any, array: Any, index: Any, vector: Any) -> None:
    address = _address(builder, array, index)
    builder.store(builder.fadd(builder.load(address, align=4), vector), address, align=4)


@_operation(types.none, "array", "index")
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Ask the processor to fetch a place into its cache. The place needn't exist."""
    address = builder.bitcast(builder.gep(array, [index]), cgutils.voidptr_t)
    values = [address, *map(cgutils.int32_t, (0, 2, 1))]  # for reading, into the second-level cache, as data
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values)


@_operation(_VECTOR, "vector", "vector")
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_VECTOR, "vector", "vector")
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_VECTOR, "vector", "vector")
def keep_above(builder: Any, vector: Any, least: Any) -> Any:
    """The lanes greater than ``least``; zero in the others."""
    return builder.select(builder.fcmp_ordered(">", vector, least), vector, ir.Constant(_FLOATS, None))


@_operation(_VECTOR, "vector", "vector", "vector", "vector")
def if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` in the lanes where ``a`` exceeds ``b``, and ``otherwise`` in the rest."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(types.int64, "vector", "vector")
def greater(builder: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i is set where lane i of ``a`` exceeds that of ``b``."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES)), ir.IntType(64))


@_operation(types.int64, "index")
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


@_operation(types.int64, "index")
def highest_bit(builder: Any, bits: Any) -> Any:
    return builder.sub(ir.IntType(64)(63), builder.ctlz(bits, ir.IntType(1)(1)))


@_operation(types.float32, "vector")
def largest(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", ir.FloatType(), vector, fastmath=("nnan", "nsz"))


@_operation(types.float32, "vector")
def sum_of_lanes(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), vector, fastmath=("reassoc",))


@_operation(_VECTOR, "vector", "vector")
def times_power_of_two(builder: Any, vector: Any, rounded: Any) -> Any:
    """``vector * 2**n``, where ``rounded`` is ``n + ROUNDER``, for results that are normal numbers."""
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _MANTISSA_BITS)
    return builder.bitcast(builder.add(builder.bitcast(vector, _INTEGERS), exponent), _FLOATS)


@_operation(types.UniTuple(_VECTOR, 2), "vector")
def split_power_of_two(builder: Any, vector: Any) -> Any:
    """``(m, e)`` with ``vector = m * 2**e`` and ``m`` between 1/sqrt(2) and sqrt(2), for positive lanes."""
    bits = builder.bitcast(vector, _INTEGERS)
    exponent = builder.ashr(builder.sub(bits, _ROOT_HALF_BITS), _MANTISSA_BITS)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _MANTISSA_BITS)), _FLOATS)
    return cgutils.pack_array(builder, [mantissa, builder.sitofp(exponent, _FLOATS)])


@_operation(_VECTOR, "array", "index")
def load_pair(builder: Any, array: Any, index: Any) -> Any:
    """Two neighbouring numbers, repeated across the lanes."""
    double, doubles = ir.DoubleType(), ir.VectorType(ir.DoubleType(), LANES // 2)
    pair = builder.load(builder.bitcast(builder.gep(array, [index]), double.as_pointer()), align=4)
    first = builder.insert_element(ir.Constant(doubles, None), pair, ir.IntType(32)(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES // 2), None)
    return builder.bitcast(builder.shuffle_vector(first, first, everywhere), _FLOATS)


def _shuffle(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    """The lanes of ``b`` are numbered after those of ``a``."""
    return builder.shuffle_vector(a, b, ir.Constant(_INTEGERS, list(lanes)))


@_operation(_VECTOR, "array", "index", "index")
def load_nearby(builder: Any, array: Any, index: Any, offset: Any) -> Any:
    """``load(array, index + offset)``, for an ``offset`` from -2 to 2 that is known when compiling.

    It reads whole vectors at ``index`` and beside it. A load that straddled two recent stores would stall.
    """
    places = (builder.add(index, ir.IntType(64)(step)) for step in (-LANES, 0, LANES))
    before, here, after = (builder.load(_address(builder, array, place), align=4) for place in places)
    result = here
    for by in (-2, -1, 1, 2):
        pair, first = ((before, here), LANES + by) if by < 0 else ((here, after), by)
        moved = _shuffle(builder, *pair, range(first, first + LANES))
        result = builder.select(builder.icmp_signed("==", offset, ir.IntType(64)(by)), moved, result)
    return result


@_operation(_VECTOR, "vector", "vector")
def sum_pairs(builder: Any, a: Any, b: Any) -> Any:
    """The sum of each two neighbouring lanes. Of every four results, two come from ``a`` and then two from ``b``."""
    even = [quad + lane for quad in range(0, LANES, QUAD) for lane in (0, 2, LANES, LANES + 2)]
    return builder.fadd(_shuffle(builder, a, b, even), _shuffle(builder, a, b, (lane + 1 for lane in even)))


def _transposed(builder: Any, rows: list[Any], size: int, stretch: int) -> list[Any]:
    """Transpose the square in each ``stretch`` of lanes, whose items are ``size`` neighbouring numbers each.

    Interleaving the items of row i with those of row i + side / 2, log2(side) times over, transposes a square.
    """
    side = len(rows)
    lanes = [
        start + item // 2 * size + item % 2 * LANES + i
        for start in range(0, LANES, stretch)
        for item in range(side)
        for i in range(size)
    ]
    for _ in range(side.bit_length() - 1):
        rows = [
            _shuffle(builder, rows[i], rows[i + side // 2], (half + lane for lane in lanes))
            for i in range(side // 2)
            for half in (0, stretch // 2)
        ]
    return rows


def _transposer(size: int) -> Any:
    """For items of ``size`` neighbouring numbers. Quads move first, and then the items inside each quad."""

    @_operation(types.none, "array", "index", "index", "array", "index", "index")
    def transpose(builder: Any, source: Any, start: Any, stride: Any, target: Any, place: Any, pitch: Any) -> None:
        def row(array: Any, first: Any, step: Any, number: int) -> Any:
            return _address(builder, array, builder.add(first, builder.mul(step, ir.IntType(64)(number))))

        def gathered(i: int) -> list[Any]:
            rows = [builder.load(row(source, start, stride, quad + i), align=4) for quad in range(0, LANES, QUAD)]
            return _transposed(builder, rows, QUAD, LANES)

        groups = zip(*map(gathered, range(QUAD // size)), strict=True)
        columns = [column for group in groups for column in _transposed(builder, list(group), size, QUAD)]
        for i, column in enumerate(columns):
            builder.store(column, row(target, place, pitch, i), align=4)

    return transpose


transpose = _transposer(1)
"""(source, start, stride, target, place, pitch): copy the square whose rows begin at ``start + i * stride`` to the
columns of the one whose rows begin at ``place + i * pitch``."""
transpose_pairs = _transposer(2)
"""The same for only the first two of every four rows, with neighbouring numbers kept together in pairs."""


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def declare(_: Any) -> Any:
        return lambda a, b: _VECTOR if _VECTOR in (a, b) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_convert(context, builder, "vector", *pair) for pair in zip(signature.args, values, strict=True))
        return getattr(builder, instruction)(a, b, flags=("contract",))  # a * b + c may fuse

    for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(symbol, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
