"""A user's `log_weight`, traced once, with its derivatives.

The numbers in the traced function are taken out of it and passed as arguments. So functions that
differ only in those numbers share their compiled code, and JAX can differentiate in them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import cloudpickle
import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal, jaxpr_as_fun
from numpy.typing import NDArray

from surrogate.backend import Real, is_traced
from surrogate.checks import require
from surrogate.precision import float64

LogWeight = Callable[[Any, Any], Any]
# JAX compiles for each shape, so points are evaluated in batches of these sizes.
VALUES_AT_ONCE, DERIVATIVES_AT_ONCE = 4096, 32


@dataclass(frozen=True)
class Formula:
    """A traced function of (shares, β) whose constants are left open."""

    text: str = field(repr=False)  # formulas with the same text are interchangeable
    jaxpr: Any = field(repr=False, compare=False)

    def __call__(self, numbers: Sequence[Real], shares: Real, beta: Real) -> Real:
        return jaxpr_as_fun(ClosedJaxpr(self.jaxpr, list(numbers)))(shares, beta)[0]


@dataclass(frozen=True, eq=False)
class Energy:
    """U(shares, β), where a configuration has the weight exp(n·U)."""

    formula: Formula
    numbers: tuple[Real, ...]
    source: LogWeight | None = None

    @classmethod
    def of(cls, log_weight: LogWeight, colours: int, beta: float) -> Energy:
        return cls(*_formula_and_numbers(log_weight, colours, beta), log_weight)

    @property
    def colours(self) -> int:
        return self.formula.jaxpr.invars[0].aval.shape[0]

    @cached_property
    def plain(self) -> Energy:
        """The same energy with its numbers' present values, out of sight of `jax.grad`."""
        return Energy(self.formula, tuple(map(plain_value, self.numbers)), self.source)

    def values(self, shares: NDArray, beta: Real) -> NDArray:
        """U for shares of shape (..., colours)."""
        return self._in_batches(_values, VALUES_AT_ONCE, shares, beta)[0]

    def gradients(self, shares: NDArray, beta: Real) -> NDArray:
        return self._in_batches(_slopes, VALUES_AT_ONCE, shares, beta)[0]

    def beta_slopes(self, shares: NDArray, beta: Real) -> NDArray:
        """∂U/∂β."""
        return self._in_batches(_slopes, VALUES_AT_ONCE, shares, beta)[1]

    def derivatives(self, shares: Real, beta: Real) -> Sequence[Real]:
        """U, ∇U, ∇²U, ∂U/∂β and ∂∇U/∂β. A traced call takes a single point."""
        if is_traced(self.numbers, shares, beta):
            return _derivatives_at(self.formula, self.numbers, shares, beta)
        return self._in_batches(_derivatives, DERIVATIVES_AT_ONCE, shares, beta)

    @float64
    def tensor(self, order: int, shares: Real, beta: Real) -> Real:
        """All the derivatives of this order in the shares, at a single point."""
        return _tensor(self.formula, order, self.numbers, shares, np.float64(1) * beta)

    def _in_batches(
        self, function: Callable[..., Any], size: int, shares: NDArray, beta: Real
    ) -> list[NDArray]:
        shape = shares.shape[:-1]
        count = int(np.prod(shape))
        points = np.full((-(-max(count, 1) // size) * size, self.colours + 1), 1 / self.colours)
        points[:count, :-1] = shares.reshape(count, self.colours)
        points[:count, -1] = np.broadcast_to(beta, shape).ravel()
        batches = points.reshape(-1, size, self.colours + 1)
        results = _on_each(partial(function, self.formula, self.numbers), batches)
        joined = (np.concatenate(parts)[:count] for parts in zip(*results, strict=True))
        return [whole.reshape(shape + whole.shape[1:])[()] for whole in joined]

    def __reduce__(self) -> tuple[Any, ...]:
        # The numbers go along, since what the function closes over may have changed since.
        return _rebuilt, (self._pickled_source, self.colours, self.plain.numbers)

    @cached_property
    def _pickled_source(self) -> bytes:
        return cloudpickle.dumps(self.source)


def require_finite(finite: NDArray, shares: NDArray, betas: NDArray | float) -> None:
    """Refuse an energy that fails at one of these points."""

    def message() -> str:
        beta = np.broadcast_to(betas, np.shape(finite))[~finite][0]
        return (
            "log_weight or one of its derivatives is NaN or infinite at the shares "
            f"{np.array2string(shares[~finite][0], precision=3)} with beta = {beta:.6g}"
        )

    require(finite, message)


def plain_value(value: Real) -> NDArray:
    """The value of a number that `jax.grad` may be following."""
    if is_traced(value):
        value = jax.lax.stop_gradient(value)
    require(
        not is_traced(value),
        "a MeanField can be differentiated, but not put under jit or vmap: the search for its "
        "phases needs the values of beta and of the numbers in log_weight",
    )
    return np.array(value)


def _rebuilt(source: bytes, colours: int, numbers: tuple[NDArray, ...]) -> Energy:
    energy = _retraced(source, colours)
    return Energy(energy.formula, numbers, energy.source)


@lru_cache(maxsize=32)
def _retraced(source: bytes, colours: int) -> Energy:
    return Energy.of(cloudpickle.loads(source), colours, 1.0)


def _traced(log_weight: LogWeight, colours: int, beta: float) -> Any:
    shares = np.full(colours, 1 / colours)
    try:
        with jax.disable_jit():  # this inlines jitted helpers, whose constants would be hidden
            # A new function each time, or JAX would remember what the old one closed over.
            traced = jax.make_jaxpr(lambda x, b: log_weight(x, b))(shares, np.float64(beta))
        # JAX takes an index that is too large for the last one, where NumPy objects.
        with contextlib.suppress(AttributeError, TypeError):
            jax.eval_shape(lambda b: log_weight(shares, b), np.float64(beta))
    except IndexError as error:
        raise ValueError(
            f"log_weight must read {colours} shares, one for each of the spins: {error}"
        ) from error
    except Exception as error:
        raise ValueError(
            f"JAX cannot follow log_weight(shares, beta) for {colours} shares. Write it with "
            "arithmetic and jax.numpy, not math or numpy, and with jnp.where in place of if. "
            f"{type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"
        ) from error
    results = traced.out_avals
    require(
        [(result.shape, result.dtype) for result in results] == [((), np.float64)],
        f"log_weight must return one real number in float64, not {', '.join(map(str, results))}",
    )
    return traced


@float64
def _formula_and_numbers(
    log_weight: LogWeight, colours: int, beta: float
) -> tuple[Formula, tuple[Real, ...]]:
    """Trace the function, and turn its literal numbers into constants that it is given."""
    traced = _traced(log_weight, colours, beta)
    literals = [atom for step in traced.eqns for atom in step.invars if _is_number(atom, step)]
    values = [np.asarray(literal.val, literal.aval.dtype) for literal in literals]
    variables = jax.make_jaxpr(lambda *_: None)(*values).jaxpr.invars
    unused = iter(variables)
    steps = [
        step.replace(invars=[next(unused) if _is_number(a, step) else a for a in step.invars])
        for step in traced.eqns
    ]
    jaxpr = traced.jaxpr.replace(constvars=[*traced.jaxpr.constvars, *variables], eqns=steps)
    numbers = [value if is_traced(value) else np.array(value) for value in traced.consts] + values
    indices = [value.tolist() for value in numbers if not is_real(value)]
    return Formula(f"{jaxpr} {indices}", jaxpr), tuple(numbers)


def is_real(value: Any) -> bool:
    """Whether it has a floating type. Constants of other types are part of the formula."""
    return np.issubdtype(value.dtype, np.floating)


def _is_number(atom: Any, step: Any) -> bool:
    if not isinstance(atom, Literal) or not is_real(atom.aval):
        return False
    # A whole exponent stays, since only then may the base be negative.
    return not (step.primitive.name == "pow" and np.all(np.asarray(atom.val) % 1 == 0))


@float64
def _on_each(function: Callable[[NDArray], Any], batches: NDArray) -> list[Any]:
    return [function(batch) for batch in batches]


@partial(jax.jit, static_argnums=0)
def _values(formula: Formula, numbers: Sequence[Real], points: Real) -> tuple[Real]:
    return (jax.vmap(partial(formula, numbers))(points[:, :-1], points[:, -1]),)


@partial(jax.jit, static_argnums=0)
def _slopes(formula: Formula, numbers: Sequence[Real], points: Real) -> tuple[Real, Real]:
    return jax.vmap(jax.grad(partial(formula, numbers), (0, 1)))(points[:, :-1], points[:, -1])


@partial(jax.jit, static_argnums=0)
def _derivatives(formula: Formula, numbers: Sequence[Real], points: Real) -> Sequence[Real]:
    return jax.vmap(partial(_derivatives_at, formula, numbers))(points[:, :-1], points[:, -1])


def _derivatives_at(
    formula: Formula, numbers: Sequence[Real], shares: Real, beta: Real
) -> Sequence[Real]:
    def gradient_at(point: Real) -> tuple[Real, Real]:
        both = jax.value_and_grad(lambda p: formula(numbers, p[:-1], p[-1]))(point)
        return both[1], both

    second, (value, first) = jax.jacfwd(gradient_at, has_aux=True)(jax.numpy.append(shares, beta))
    return value, first[:-1], second[:-1, :-1], first[-1], second[:-1, -1]


@partial(jax.jit, static_argnums=(0, 1))
def _tensor(
    formula: Formula, order: int, numbers: Sequence[Real], shares: Real, beta: Real
) -> Real:
    derivative = jax.grad(partial(formula, numbers))
    for _ in range(order - 1):
        derivative = jax.jacfwd(derivative)
    return derivative(shares, beta)
