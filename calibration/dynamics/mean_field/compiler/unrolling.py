"""A function that JAX has traced, rewritten as an expression in single numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from jax.extend.core import Literal
from numpy.typing import NDArray

from calibration.dynamics.mean_field.compiler.expressions import (
    OPERATIONS,
    Expression,
    Term,
    apply,
    largest,
    reduced,
    where,
)
from surrogate.precision import float64

# JAX's operations on each entry, in terms of those that an expression has.
ENTRYWISE: dict[str, Callable[..., Term]] = {name: partial(apply, name) for name in OPERATIONS} | {
    "add_any": lambda x, y: x + y,
    "neg": lambda x: 0.0 - x,
    "rsqrt": lambda x: 1 / apply("sqrt", x),
    "exp2": lambda x: apply("exp", math.log(2) * x),
    "cosh": lambda x: 0.5 * (apply("exp", x) + apply("exp", 0.0 - x)),
    "logistic": lambda x: 1 / (1 + apply("exp", 0.0 - x)),
    "ceil": lambda x: 0.0 - apply("floor", 0.0 - x),
    "sign": lambda x: where(apply("lt", x, 0.0), -1.0, where(apply("lt", 0.0, x), 1.0, 0.0)),
    "clamp": lambda low, x, high: apply("min", apply("max", x, low), high),
    "gt": lambda x, y: apply("lt", y, x),
    "ge": lambda x, y: apply("le", y, x),
    "not": lambda x: apply("xor", x, True),
    "is_finite": lambda x: apply("lt", apply("abs", x), math.inf),
    "select_n": lambda *operands: _selected(*operands),
    "pow": lambda x, p: _power(x, p),
}
REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min", "and": "and", "or": "or"}
# These only move entries about. The slice picks their operands that hold entries, not indices.
MOVES = {
    "gather": slice(1),
    "dynamic_slice": slice(1),
    "dynamic_update_slice": slice(2),
    "scatter": slice(0, 3, 2),
} | dict.fromkeys(
    (
        *("slice", "squeeze", "reshape", "broadcast_in_dim", "transpose", "rev", "pad"),
        *("concatenate", "split", "tile", "stack", "unstack"),
    ),
    slice(None),
)


def unrolled(
    jaxpr: Any, constants: Sequence[NDArray], arguments: Sequence[NDArray]
) -> list[NDArray]:
    """The results of `jaxpr`. An array that holds any expression has the dtype object."""
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

    def value_of(atom: Any) -> NDArray:
        return np.asarray(atom.val) if isinstance(atom, Literal) else values[atom]

    for step in jaxpr.eqns:
        results = _results(step, [value_of(atom) for atom in step.invars])
        for variable, result in zip(step.outvars, results, strict=True):
            values[variable] = np.asarray(result).reshape(variable.aval.shape)
    return [value_of(atom) for atom in jaxpr.outvars]


def _results(step: Any, operands: list[NDArray]) -> Sequence[Any]:
    name, options = step.primitive.name, step.params
    if "call_jaxpr" in options:  # a function with its own rule for derivatives
        return _called(options["call_jaxpr"], operands)
    if name == "cond":
        branches = [_called(branch, operands[1:]) for branch in options["branches"]]
        return [_entrywise(_selected, [operands[0], *each]) for each in zip(*branches, strict=True)]
    if all(operand.dtype != object for operand in operands):
        return _by_jax(step, operands)
    if name in ("copy", "device_put", "stop_gradient"):
        return operands
    if name in MOVES:
        return _moved(step, operands)
    if name == "sort" and len(operands) == 1:
        return [np.apply_along_axis(_sorted_array, options["dimension"], operands[0])]
    if name == "dot_general":
        return [_product(*operands, *options["dimension_numbers"])]
    if name == "convert_element_type":
        return [_entrywise(_conversion(step), operands)]
    if name == "integer_pow":
        return [_entrywise(lambda x: _power(x, options["y"]), operands)]
    if name.removeprefix("reduce_") in REDUCTIONS and "axes" in options:
        return [_reduction(REDUCTIONS[name.removeprefix("reduce_")], operands[0], options["axes"])]
    if name == "cumsum":
        flip = partial(np.flip, axis=options["axis"] if options["reverse"] else ())
        return [flip(np.cumsum(flip(operands[0]), axis=options["axis"]))]
    if name in ENTRYWISE:
        return [_entrywise(ENTRYWISE[name], operands)]
    raise _unsupported(name)


def _unsupported(name: str) -> ValueError:
    return ValueError(
        f"the chain cannot be compiled for a log_weight that uses JAX's `{name}` on the shares or "
        "on beta. Write it with arithmetic, elementary functions, jnp.where, sums and products"
    )


@float64
def _by_jax(step: Any, operands: Sequence[NDArray]) -> Sequence[Any]:
    results = step.primitive.bind(*operands, **step.params)
    return results if step.primitive.multiple_results else [results]


def _moved(step: Any, operands: list[NDArray]) -> list[NDArray]:
    """Let JAX move the entries' serial numbers."""
    numbered = list(operands)
    entries: list[Term] = []
    for place in range(len(operands))[MOVES[step.primitive.name]]:
        serials = len(entries) + np.arange(operands[place].size, dtype=float)
        numbered[place] = serials.reshape(operands[place].shape)
        entries += operands[place].ravel().tolist()
    if any(index.dtype == object for index in numbered):
        raise _unsupported(step.primitive.name)
    return [_objects(_objects(entries)[np.int64(moved)]) for moved in _by_jax(step, numbered)]


def _called(function: Any, operands: Sequence[NDArray]) -> list[NDArray]:
    return unrolled(function.jaxpr, [np.asarray(value) for value in function.consts], operands)


def _entrywise(function: Callable[..., Term], operands: Sequence[NDArray]) -> NDArray:
    return _objects(np.frompyfunc(function, len(operands), 1)(*operands))


def _objects(entries: Any) -> NDArray:
    return np.asarray(entries, dtype=object)


def _conversion(step: Any) -> Callable[[Term], Term]:
    """Every number is a float64, whatever JAX calls it."""
    old, new = step.invars[0].aval.dtype.kind, step.outvars[0].aval.dtype.kind
    if old == "b":
        return lambda x: x if new == "b" else where(x, 1.0, 0.0)
    if new == "b":
        return lambda x: apply("ne", x, 0.0)
    if new == "c" or (old == "f" and new != "f"):
        raise _unsupported(f"conversion to {step.outvars[0].aval.dtype}")
    return lambda x: x


def _selected(index: Term, first: Term, *others: Term) -> Term:
    if len(others) == 1:
        return where(index, others[0], first)
    return where(index, _selected(index - 1, *others), first)


def _power(base: Term, exponent: Term) -> Term:
    """A whole power becomes products, which are quicker, and show that it is a polynomial."""
    if isinstance(exponent, Expression) or exponent % 1:
        return apply("pow", base, exponent)
    if exponent < 0:
        return 1 / _power(base, -exponent)
    if exponent <= 1:
        return base if exponent else 1.0
    return apply("square", _power(base, exponent // 2)) * _power(base, exponent % 2)


def _reduction(name: str, array: NDArray, axes: Sequence[int]) -> NDArray:
    array = np.moveaxis(array, axes, range(-len(axes), 0))
    rows = array.reshape(math.prod(array.shape[: array.ndim - len(axes)]), -1)
    return _objects([reduced(name, row) for row in rows])


def _product(left: NDArray, right: NDArray, summed: Any, shared: Any) -> NDArray:
    """JAX orders the result's axes as those shared, those of the left, and those of the right."""

    def as_matrices(array: NDArray, side: int) -> NDArray:
        kept = [i for i in range(array.ndim) if i not in (*shared[side], *summed[side])]
        groups = shared[side], kept, summed[side]
        sizes = [math.prod(array.shape[axis] for axis in group) for group in groups]
        return (
            _objects(array).transpose([axis for group in groups for axis in group]).reshape(sizes)
        )

    return _reduction("add", as_matrices(left, 0)[:, :, None] * as_matrices(right, 1)[:, None], [3])


def _sorted_array(terms: NDArray) -> NDArray:
    return _objects(largest(list(terms), len(terms))[::-1])
