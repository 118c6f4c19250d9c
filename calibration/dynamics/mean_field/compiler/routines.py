"""Expressions as machine code, which compiled loops call by its address.

The loops are then the same for every energy, and stay in numba's cache. Only a routine is compiled
for each formula, and it is handed to numba as LLVM instructions, which takes a tenth of a second.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic
from numpy.typing import NDArray

from calibration.dynamics.mean_field.compiler.elementary import ELEMENTARY
from calibration.dynamics.mean_field.compiler.expressions import (
    LIBRARY,
    Expression,
    Term,
    dependents,
    fold,
    substituted,
)

REAL, WORD, INDEX = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
LOGIC = {"and": "and_", "or": "or_", "xor": "xor"}
COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}
INTRINSICS = {"sqrt": "sqrt", "abs": "fabs", "floor": "floor", "fma": "fmuladd"}
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023


class Routine:
    """It overwrites rows of a tile, which holds `width` values of each of the variables `rows`.

    Whatever does not depend on the tile is worked out beforehand, by `settings`.
    """

    def __init__(
        self, rows: Sequence[Expression], changes: Mapping[Expression, Term], width: int
    ) -> None:
        self.rows, self.width = list(rows), width
        self.changed, self.terms = list(changes), _expanded(list(changes.values()), rows)
        self.varying = dependents(self.terms, rows)
        needed = [*self.terms, *(x for node in self.varying for x in node.operands)]
        fixed = (x for x in needed if isinstance(x, Expression) and x not in self.varying)
        self.fixed = list(dict.fromkeys(fixed))

        @intrinsic
        def body(_: Any, tile: Any, settings: Any) -> Any:
            return numba.none(tile, settings), lambda _, builder, __, at: self._emit(builder, *at)

        pointer = numba.types.CPointer(numba.float64)
        signature = numba.none(pointer, pointer)
        self._compiled = numba.cfunc(signature)(lambda tile, settings: body(tile, settings))
        self.address: int = self._compiled.address

    def settings(self, values: Mapping[Expression, Any], stages: int) -> NDArray[np.float64]:
        """A row for each stage, from the other variables: numbers, or arrays over the stages."""
        table = np.empty((stages, len(self.fixed)))
        for column, value in enumerate(substituted(self.fixed, values)):
            table[:, column] = value
        return table

    def _emit(self, builder: ir.IRBuilder, tile: ir.Value, settings: ir.Value) -> None:
        code = _Vectors(builder, self.width)
        tile = builder.bitcast(tile, code.reals.as_pointer())
        places = {row: builder.gep(tile, [INDEX(i)]) for i, row in enumerate(self.rows)}
        columns = {node: column for column, node in enumerate(self.fixed)}

        def visit(node: Expression, operands: list[Any]) -> ir.Value | None:
            if node in places:
                return builder.load(places[node], align=8)
            if node in columns:
                return code.spread(builder.load(builder.gep(settings, [INDEX(columns[node])])))
            return code.operation(node.name, operands) if node in self.varying else None

        for row, value in zip(self.changed, fold(self.terms, visit), strict=True):
            builder.store(code.real(value), places[row], align=8)


@intrinsic
def call(_: Any, address: Any, tile: Any, settings: Any) -> Any:
    """Run the routine at this address, on two contiguous arrays."""

    def code(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        arrays = zip(signature.args[1:], values[1:], strict=True)
        data = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        routine = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in data])
        builder.call(builder.inttoptr(values[0], routine.as_pointer()), data)

    return numba.none(numba.intp, tile, settings), code


def _expanded(terms: Sequence[Term], rows: Sequence[Expression]) -> list[Term]:
    """With the elementary functions of the rows written out."""
    varying = dependents(terms, rows)

    def visit(node: Expression, operands: list[Term]) -> Term:
        if node not in varying or not operands:
            return node
        if node.name in ELEMENTARY:
            return ELEMENTARY[node.name](*operands)
        return Expression(node.name, tuple(operands))

    return fold(terms, visit)


class _Vectors:
    """Writes the instructions for operations on vectors of floats, and on masks."""

    def __init__(self, builder: ir.IRBuilder, width: int) -> None:
        self.builder, self.width = builder, width
        self.reals, self.words = ir.VectorType(REAL, width), ir.VectorType(WORD, width)

    def real(self, value: Any) -> ir.Value:
        if not isinstance(value, ir.Value):
            return self.reals([float(value)] * self.width)
        return value if value.type == self.reals else self.builder.uitofp(value, self.reals)

    def mask(self, value: Any) -> ir.Value:
        if isinstance(value, ir.Value) and value.type != self.reals:
            return value
        return self.builder.fcmp_unordered("!=", self.real(value), self.real(0))

    def spread(self, number: ir.Value) -> ir.Value:
        first = self.builder.insert_element(self.reals(None), number, INDEX(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(INDEX, self.width)(None))

    def operation(self, name: str, operands: list[Any]) -> ir.Value:
        builder = self.builder
        if name in LOGIC:
            return getattr(builder, LOGIC[name])(*map(self.mask, operands))
        if name == "where":
            return builder.select(self.mask(operands[0]), *map(self.real, operands[1:]))
        values = [self.real(operand) for operand in operands]
        if name in INSTRUCTIONS:
            return getattr(builder, INSTRUCTIONS[name])(*values)
        if name in COMPARISONS:
            return builder.fcmp_ordered(COMPARISONS[name], *values)
        if name == "ne":  # which holds for NaN
            return builder.fcmp_unordered("!=", *values)
        if name in INTRINSICS:
            return self._call(f"llvm.{INTRINSICS[name]}.v{self.width}f64", values)
        if name in LIBRARY:
            return self._lane_by_lane(name, values)
        return {"two_to": self._two_to, "binade": self._binade}[name](*values)

    def _call(self, name: str, values: list[ir.Value]) -> ir.Value:
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        return self.builder.call(get_or_insert_function(self.builder.module, kind, name), values)

    def _lane_by_lane(self, name: str, values: list[ir.Value]) -> ir.Value:
        result = self.reals(None)
        for lane in map(INDEX, range(self.width)):
            numbers = [self.builder.extract_element(value, lane) for value in values]
            result = self.builder.insert_element(result, self._call(name, numbers), lane)
        return result

    # Adding 2⁵² to a whole number puts it in the lowest bits of the float.

    def _two_to(self, k: ir.Value) -> ir.Value:
        biased = self.builder.fadd(k, self.real(2**MANTISSA_BITS + EXPONENT_BIAS))
        bits = self.builder.shl(self.builder.bitcast(biased, self.words), self._shift())
        return self.builder.bitcast(bits, self.reals)

    def _binade(self, x: ir.Value) -> ir.Value:
        exponent = self.builder.lshr(self.builder.bitcast(x, self.words), self._shift())
        offset = self.builder.bitcast(self.real(2**MANTISSA_BITS), self.words)
        biased = self.builder.bitcast(self.builder.or_(exponent, offset), self.reals)
        return self.builder.fsub(biased, self.real(2**MANTISSA_BITS + EXPONENT_BIAS))

    def _shift(self) -> ir.Value:
        return self.words([MANTISSA_BITS] * self.width)
