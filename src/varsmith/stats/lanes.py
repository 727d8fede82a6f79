"""Several numbers side by side, which a kernel loads, adds, multiplies and stores in one instruction.

Numba finds vector instructions by itself only along a loop over rows. A histogram has no such loop, because each row
goes to a place of its own, so there the numbers that go to one place are the vector. LLVM splits a vector that is wider
than the processor's. These functions work only inside kernels, on contiguous arrays, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from varsmith.stats.arrays import Floats
from varsmith.stats.jit import kernel

_LINE = 64  # bytes in a cache line
_I32 = ir.IntType(32)
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic(prefer_literal=True)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


@kernel
def aligned_zeros(size: int) -> Floats:
    """Single-precision zeros that start a cache line, so that no vector among them straddles two."""
    padded = np.zeros(size + _LINE, np.float32)
    return padded[(_LINE - np.int64(padded.ctypes.data) % _LINE) // 4 :][:size]


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@_intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The `index`-th run of `count` numbers in the array. `count` is a constant."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, args, vector), align=4, typ=vector)

    return (_Lanes(array.dtype, count.literal_value)(array, index, count), build) if array.layout == "C" else None


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The opposite of `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)

    return (types.void(array, index, lanes), build) if (array.layout, array.dtype) == ("C", lanes.dtype) else None


@_intrinsic
def add_at(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add the lanes to those that `load` would give."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, args[2].type)
        builder.store(builder.fadd(builder.load(address, align=4, typ=args[2].type), args[2]), address, align=4)

    return (types.void(array, index, lanes), build) if (array.layout, array.dtype) == ("C", lanes.dtype) else None


def _vector(context: Any, builder: Any, lanes: _Lanes, values: list[Any]) -> Any:
    vector = ir.Constant(context.get_value_type(lanes), None)
    for i, value in enumerate(values):
        vector = builder.insert_element(vector, value, _I32(i))
    return vector


@_intrinsic
def pack(_: Any, values: Any) -> Any:
    """A tuple of floats as lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [builder.extract_value(args[0], i) for i in range(values.count)]
        return _vector(context, builder, signature.return_type, parts)

    return _Lanes(values.dtype, values.count)(values), build


@type_callable(operator.add)
def _sum_type(_: Any) -> Any:
    return lambda a, b: a if isinstance(a, _Lanes) and a == b else None


@lower_builtin(operator.add, _Lanes, _Lanes)
def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.fadd(*args)


@type_callable(operator.mul)
def _product_type(_: Any) -> Any:
    return lambda a, b: a if isinstance(a, _Lanes) and isinstance(b, types.Float) else None


@lower_builtin(operator.mul, _Lanes, types.Float)
def _product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = signature.return_type
    factor = context.cast(builder, args[1], signature.args[1], lanes.dtype)
    return builder.fmul(args[0], _vector(context, builder, lanes, [factor] * lanes.count))
