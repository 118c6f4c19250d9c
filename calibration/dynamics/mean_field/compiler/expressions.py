"""Formulas in single numbers, as graphs that can be evaluated, rewritten and compiled.

JAX cannot be called for each update of a chain: a call costs as much as ten thousand updates.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import special

# Operations with these names are also functions of the C library.
LIBRARY: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in (
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "asinh", "acosh", "atanh"),
        *("log1p", "expm1", "cbrt"),
    )
}
LIBRARY.update(erf=special.erf, erfc=special.erfc, lgamma=special.gammaln)

OPERATIONS: dict[str, Callable[..., Any]] = LIBRARY | {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "square": np.square,
    "sqrt": np.sqrt,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "abs": np.abs,
    "floor": np.floor,
    "max": np.maximum,
    "min": np.minimum,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "fma": lambda a, b, c: a * b + c,
    "two_to": np.exp2,  # of a whole number
    "binade": lambda x: np.frexp(x)[1] - 1.0,  # the whole part of log₂ x
    "where": lambda test, yes, no: np.asarray(np.where(test, yes, no))[()],
}


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """An operation on other expressions and on numbers, or a variable, which has no operands."""

    name: Any
    operands: tuple[Term, ...] = ()

    def __add__(self, other: Term) -> Term:
        return apply("add", self, other)

    def __sub__(self, other: Term) -> Term:
        return apply("sub", self, other)

    def __mul__(self, other: Term) -> Term:
        return apply("mul", self, other)

    def __truediv__(self, other: Term) -> Term:
        return apply("div", self, other)

    def __rsub__(self, other: Term) -> Term:
        return apply("sub", other, self)

    def __rtruediv__(self, other: Term) -> Term:
        return apply("div", other, self)

    __radd__, __rmul__ = __add__, __mul__


Term: TypeAlias = Any  # an Expression, or a number or an array that is known


def apply(name: str, *operands: Term) -> Term:
    """The operation, carried out at once if its operands are known or make it trivial."""
    if not any(isinstance(operand, Expression) for operand in operands):
        with np.errstate(all="ignore"):
            return OPERATIONS[name](*operands)
    first, last = operands[0], operands[-1]
    if name == "where" and isinstance(first, bool | np.bool_):
        return operands[1] if first else last
    if (name in ("add", "sub") and equals(last, 0)) or (name == "mul" and equals(last, 1)):
        return first
    if (name == "add" and equals(first, 0)) or (name == "mul" and equals(first, 1)):
        return last
    if (name in ("mul", "div") and equals(first, 0)) or (name == "mul" and equals(last, 0)):
        return 0.0
    return Expression(name, operands)


def equals(term: Term, number: float) -> bool:
    return isinstance(term, int | float) and term == number


def where(test: Term, yes: Term, no: Term) -> Term:
    return apply("where", test, yes, no)


def reduced(name: str, terms: Iterable[Term]) -> Term:
    """The operation over all the terms, as a tree, so that each of them affects few nodes."""
    terms = list(terms)
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return apply(name, reduced(name, terms[:half]), reduced(name, terms[half:]))


def largest(terms: list[Term], count: int) -> list[Term]:
    """The `count` largest, falling, by passes of bubble sort, which need no branch."""
    found = []
    for _ in range(count):
        top, *others = terms
        terms = []
        for other in others:
            terms.append(apply("min", top, other))
            top = apply("max", top, other)
        found.append(top)
    return found


def fold(terms: Iterable[Term], visit: Callable[[Expression, list[Any]], Any]) -> list[Any]:
    """`visit(node, results of its operands)` once for each node, from the variables up.

    The result of a known number is that number.
    """
    terms = list(terms)
    results: dict[Expression, Any] = {}

    def result(term: Term) -> Any:
        return results[term] if isinstance(term, Expression) else term

    waiting = [term for term in terms if isinstance(term, Expression)]
    while waiting:  # a long sum is too deep for recursion
        node = waiting.pop()
        if missing := [x for x in node.operands if isinstance(x, Expression) and x not in results]:
            waiting += [node, *missing]
        elif node not in results:
            results[node] = visit(node, [result(operand) for operand in node.operands])
    return [result(term) for term in terms]


def substituted(terms: Iterable[Term], values: Mapping[Expression, Term]) -> list[Term]:
    """With these values for variables. Given numbers for all of them, it evaluates the terms."""

    def visit(node: Expression, operands: list[Term]) -> Term:
        if not operands:
            return values.get(node, node)
        unchanged = all(new is old for new, old in zip(operands, node.operands, strict=True))
        return node if unchanged else apply(node.name, *operands)

    return fold(terms, visit)


def dependents(terms: Iterable[Term], variables: Iterable[Expression]) -> set[Expression]:
    """The nodes whose value depends on any of these variables, which are among them."""
    found = set(variables)

    def visit(node: Expression, _: list[Any]) -> None:
        if any(isinstance(x, Expression) and x in found for x in node.operands):
            found.add(node)

    fold(terms, visit)
    return found
