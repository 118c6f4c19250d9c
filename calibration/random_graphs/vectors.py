"""Eight numbers at a time, for compiled code.

A vector of floats or of random words takes the arithmetic below, with another vector or with a
number. A comparison gives a mask for `where`. LLVM maps all this onto the widest registers that the
processor has, whereas it vectorises a loop only if it knows the lengths of the loops inside it.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 8
ONE_AS_BITS = int(np.float64(1).view(np.uint64))

# The instruction for floats, and that for words and masks.
INSTRUCTIONS = {
    operator.add: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.and_: (None, "and_"),
    operator.or_: (None, "or_"),
    operator.xor: (None, "xor"),
    operator.lshift: (None, "shl"),
    operator.rshift: (None, "lshr"),
}
COMPARISONS = {operator.lt: "<", operator.le: "<="}  # of floats


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def aligned(vectors: int) -> NDArray[np.float64]:
    """Zeros for so many vectors, placed so that none lies across two lines of the cache."""
    memory = np.zeros((vectors + 1) * WIDTH)
    skip = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[skip : skip + vectors * WIDTH].reshape(vectors, WIDTH)


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array that has WIDTH columns."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return Vector(array.dtype)(array, types.intp), code


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Overwrite such a row."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.none(array, types.intp, Vector(array.dtype)), code


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A vector of equal floats."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _operands(context, builder, signature.args, values, signature.return_type)[0]

    return Vector(types.float64)(number), code


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As NumPy's, for floats."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _operands(context, builder, signature.args[1:], values[1:], signature.return_type)
        return builder.select(values[0], *both)

    return Vector(types.float64)(mask, chosen, otherwise), code


@intrinsic
def uniforms(typing: Any, words: Any) -> Any:
    """Uniform on [0, 1): 52 random bits become the digits of a number in [1, 2), less 1."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, floats = values[0].type, context.get_value_type(signature.return_type)
        digits = builder.lshr(values[0], bits([12] * WIDTH))
        number = builder.bitcast(builder.or_(digits, bits([ONE_AS_BITS] * WIDTH)), floats)
        return builder.fsub(number, floats([1.0] * WIDTH))

    return Vector(types.float64)(words), code


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    rows = builder.bitcast(data, context.get_value_type(Vector(kind.dtype)).as_pointer())
    return builder.gep(rows, [values[1]])


def _operands(context: Any, builder: Any, kinds: Any, values: Any, wanted: Vector) -> list[Any]:
    """The values, with each plain number repeated to fill a vector."""
    operands, empty = [], context.get_value_type(wanted)(None)
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, Vector):
            number = context.cast(builder, value, kind, wanted.dtype)
            first = builder.insert_element(empty, number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), WIDTH)(None))
        operands.append(value)
    return operands


def _vector_among(kinds: Any) -> Vector | None:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _typer(operation: Any, context: Any) -> Any:
    def result(left: Any, right: Any) -> Vector | None:
        kind = _vector_among([left, right])
        return Vector(types.boolean) if kind and operation in COMPARISONS else kind

    return result


def _code(operation: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = _vector_among(signature.args)
    assert kind is not None
    operands = _operands(context, builder, signature.args, values, kind)
    if operation in COMPARISONS:
        return builder.fcmp_ordered(COMPARISONS[operation], *operands)
    return getattr(builder, str(INSTRUCTIONS[operation][kind.dtype != types.float64]))(*operands)


for each in (*INSTRUCTIONS, *COMPARISONS):
    type_callable(each)(partial(_typer, each))
    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(each, *pair)(partial(_code, each))
