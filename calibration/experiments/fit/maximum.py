"""The maximum of a likelihood, and its standard errors."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.precision import float64

Estimates = dict[str, tuple[float, float]]  # a value and its standard error
LogLikelihood = Callable[[Mapping[str, Any], Any], Any]
CONVERGED = 1e-3  # the distance left to the maximum, in standard errors
QUICK_COMPILE = {"xla_backend_optimization_level": 0}  # compiling takes longer than the fit


def maximise(log_likelihood: LogLikelihood, guess: Estimates, data: Any, steps: int) -> Estimates:
    """Each parameter's estimate and standard error, from a rough value of both."""
    centre, unit = ({name: float(pair[i]) for name, pair in guess.items()} for i in (0, 1))
    point, gradient, hessian = _descend(log_likelihood, centre, unit, data, steps)
    names = sorted(guess)  # the order of JAX's leaves
    require(np.isfinite(hessian), "the fit has not converged: the likelihood is not finite")
    curvatures, directions = np.linalg.eigh(hessian)
    flattest = names[np.abs(directions[:, 0]).argmax()]
    require(abs(curvatures[0]) > 1e-6, f"the data cannot identify {flattest}")
    covariance = np.linalg.inv(hessian)
    require(
        curvatures[0] > 0 and gradient @ covariance @ gradient < CONVERGED**2,
        f"the fit has not converged in max_iterations = {steps}",
    )
    errors = np.sqrt(np.diag(covariance))
    found = {name: (point[i], errors[i]) for i, name in enumerate(names)}
    return {k: (centre[k] + unit[k] * found[k][0], unit[k] * found[k][1]) for k in guess}


def padded(rows: NDArray) -> NDArray:
    """With zeros up to one of a few lengths, since each new length compiles."""
    length = 64 * 4 ** max(math.ceil(math.log(rows.shape[1] / 64, 4)), 0)
    return np.pad(rows.astype(float), ((0, 0), (0, length - rows.shape[1])))


@float64
@partial(jax.jit, static_argnums=0, compiler_options=QUICK_COMPILE)
def _descend(
    log_likelihood: LogLikelihood, centre: Any, unit: Any, data: Any, steps: int
) -> tuple[Any, Any, Any]:
    """L-BFGS in units of the rough errors. Returns the point, and the loss's derivatives there."""
    (origin, unravel), (scale, _) = ravel_pytree(centre), ravel_pytree(unit)

    def loss(x: Any) -> Any:
        return -log_likelihood(unravel(origin + scale * x), data)

    solver = optax.lbfgs(linesearch=optax.scale_by_backtracking_linesearch(30, store_grad=False))

    def step(carry: Any) -> Any:
        x, state, _, count = carry
        value, gradient = jax.value_and_grad(loss)(x)
        change, state = solver.update(gradient, state, x, value=value, grad=gradient, value_fn=loss)
        return x + change, state, abs(gradient).max(), count + 1

    start = 0 * origin
    x, *_ = jax.lax.while_loop(
        lambda carry: (carry[2] > CONVERGED / 100) & (carry[3] < steps),
        step,
        (start, solver.init(start), np.inf, 0),
    )
    hessian, gradient = jax.jacfwd(lambda y: (jax.grad(loss)(y),) * 2, has_aux=True)(x)
    return x, gradient, hessian
