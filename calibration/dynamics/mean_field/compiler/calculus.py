"""Derivatives of smooth expressions, and rigorous bounds on their values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from calibration.dynamics.mean_field.compiler.expressions import (
    Expression,
    Term,
    apply,
    dependents,
    equals,
    fold,
    reduced,
)

# The derivative in each operand, from the operation's value y and its operands.
SLOPES: dict[str, Callable[..., tuple[Term, ...]]] = {
    "add": lambda y, a, b: (1.0, 1.0),
    "sub": lambda y, a, b: (1.0, -1.0),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (1 / b, -1.0 * y / b),
    "pow": lambda y, a, b: (b * apply("pow", a, b - 1), y * apply("log", a)),
    "square": lambda y, a: (2.0 * a,),
    "sqrt": lambda y, a: (0.5 / y,),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (y + 1,),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "tanh": lambda y, a: (1 - apply("square", y),),
    "sinh": lambda y, a: (apply("sqrt", 1 + apply("square", y)),),
    "atan": lambda y, a: (1 / (1 + apply("square", a)),),
    "erf": lambda y, a: (2 / math.sqrt(math.pi) * apply("exp", 0.0 - apply("square", a)),),
    "sin": lambda y, a: (apply("cos", a),),
    "cos": lambda y, a: (0.0 - apply("sin", a),),
}


class Interval(NamedTuple):
    """Its ends may be arrays. They are NaN where there is no bound."""

    low: Any
    high: Any

    @property
    def magnitude(self) -> Any:
        return np.maximum(abs(self.low), abs(self.high))


def is_smooth(term: Term, variables: Sequence[Expression]) -> bool:
    """Whether it depends on the variables only through operations that have no kink or jump."""
    return all(node.name in SLOPES for node in dependents([term], variables) if node.operands)


def derivatives(terms: Iterable[Term], variable: Expression) -> list[Term]:
    """Of terms that are smooth in the variable."""

    def visit(node: Expression, changes: list[Term]) -> Term:
        moving = [
            index
            for index, operand in enumerate(node.operands)
            if isinstance(operand, Expression) and not equals(changes[index], 0)
        ]
        if not moving:
            return float(node is variable)
        slopes = SLOPES[node.name](node, *node.operands)
        return sum(slopes[index] * changes[index] for index in moving)

    terms = list(terms)
    results = fold(terms, visit)
    return [r if isinstance(t, Expression) else 0.0 for t, r in zip(terms, results, strict=True)]


def bounds(terms: Iterable[Term], values: Mapping[Expression, Any]) -> list[Interval]:
    """Each variable has a known value or, if the terms are smooth in it, an `Interval`."""

    def visit(node: Expression, operands: list[Any]) -> Any:
        if not operands:
            return values[node]
        if not any(isinstance(operand, Interval) for operand in operands):
            return apply(node.name, *operands)
        return _image(node.name, *map(_interval, operands))

    return [_interval(result) for result in fold(terms, visit)]


def _interval(value: Any) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def _image(name: str, first: Interval, second: Interval | None = None) -> Interval:
    """Most operations are monotone in each operand, so their extremes are at the ends."""
    if name in ("sin", "cos"):
        return Interval(0 * first.magnitude - 1, 0 * first.magnitude + 1)
    if name == "square":
        first = Interval(np.clip(0, *first), first.magnitude)  # the end nearest to 0, and the other
    if second is None:
        ends = [apply(name, end) for end in first]
    else:
        ends = [apply(name, a, b) for a in first for b in second]
    if name == "div" and second is not None:
        ends.append(np.where(second.low * second.high > 0, ends[0], np.nan))
    if name == "pow":
        ends.append(np.where(first.low >= 0, ends[0], np.nan))
    return Interval(reduced("min", ends), reduced("max", ends))
