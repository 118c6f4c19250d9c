"""The constants of a transition, from the places that the search has found.

The search is plain Python. For `jax.grad`, its results are declared to be the roots of their
equations, which JAX then differentiates implicitly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.heat_bath import SaddleTerms
from calibration.dynamics.mean_field.energy import Energy, Formula
from calibration.dynamics.mean_field.search.crossing import Crossing, gauge_of
from calibration.dynamics.mean_field.search.places import Place
from surrogate.backend import Real, is_traced


class Balance(NamedTuple):
    """At beta + b/n, single copies of the two phases have the log-odds log_odds + slope·b."""

    beta: Real
    log_odds: Real
    slope: Real


def balance(energy: Energy, critical: Crossing) -> Balance:
    low, high = critical.disordered, critical.ordered
    if is_traced(energy.numbers):
        root = np.concatenate([low.logits, high.logits, [low.beta]])
        return _traced_balance(energy.formula, energy.numbers, root)
    return _balance(low, high)


def saddle_terms(energy: Energy, crossing: Crossing, spins: NDArray, beta: Real) -> SaddleTerms:
    if is_traced(energy.numbers, beta):
        root = np.concatenate([crossing.saddle.logits, crossing.direction, [crossing.rate]])
        return _traced_terms(energy.formula, energy.numbers, root, spins, beta)
    return _terms(energy, crossing.saddle, crossing.rate, crossing.direction)


def _balance(low: Place, high: Place) -> Balance:
    log_odds = high.log_prefactor - low.log_prefactor
    return Balance(low.beta, log_odds, high.energy_slope - low.energy_slope)


def _terms(energy: Energy, saddle: Place, rate: Real, d: Real) -> SaddleTerms:
    """An update draws from p = softmax(∇U), so the drift is p − x, and at the saddle p = x."""
    x, hessian, spin, ell = saddle.shares, saddle.hessian, saddle.covariance, gauge_of(saddle, d)
    identity = np.eye(len(x))
    # ℓ·p bends because softmax does, and because ∇U does.
    centred = identity - x
    softmax_bend = centred.T @ ((x * ell)[:, None] * centred)
    third = energy.tensor(3, x, saddle.beta)
    drift_hessian = hessian @ softmax_bend @ hessian + third @ (spin @ ell)
    # Moving a vertex from i to j adds (H_jj/2 − H_ij)/n to the logit of j.
    drift_bias = ell @ spin @ (hessian.diagonal() / 2 - hessian @ x)
    noise_gradient = (identity + hessian @ spin) @ ell**2

    # The coordinates are all the shares but the last. `lift` makes them a change of all.
    lift = identity[:, :-1] - identity[:, -1:]
    return SaddleTerms(
        rate=rate,
        jacobian=(spin @ hessian - identity)[:-1] @ lift,
        direction=d[:-1],
        gauge=ell @ lift,
        drift_hessian=lift.T @ drift_hessian @ lift,
        drift_bias=drift_bias,
        noise=2 * spin[:-1, :-1],
        noise_gradient=noise_gradient @ lift,
        covariance=spin[:-1, :-1],
        start_variance_slope=d @ ell**2,
        start_third=x @ ell**3,
    )


@partial(jax.jit, static_argnums=0)
def _traced_balance(formula: Formula, numbers: Sequence[Real], root: Real) -> Balance:
    energy = Energy(formula, tuple(numbers))

    def phases(unknowns: Real) -> Place:
        return jax.vmap(lambda z: Place.at(energy, z, unknowns[-1]))(unknowns[:-1].reshape(2, -1))

    def equations(unknowns: Real) -> Real:
        pair = phases(unknowns)
        stationary = _stationary(pair, unknowns[:-1].reshape(2, -1))
        return jnp.append(stationary.ravel(), jnp.diff(pair.height))

    return _balance(*phases(_as_root(equations, root)).unbatched())


@partial(jax.jit, static_argnums=0)
def _traced_terms(
    formula: Formula, numbers: Sequence[Real], root: Real, spins: Real, beta: Real
) -> SaddleTerms:
    energy, colours = Energy(formula, tuple(numbers)), len(spins)

    def equations(unknowns: Real) -> Real:
        logits, direction, rate = jnp.split(unknowns, [colours, 2 * colours])
        saddle = Place.at(energy, logits, beta)
        growth = saddle.covariance @ saddle.hessian @ direction - (1 + rate) * direction
        return jnp.hstack([_stationary(saddle, logits), growth, spins @ direction - 1])

    logits, direction, rate = jnp.split(_as_root(equations, root), [colours, 2 * colours])
    return _terms(energy, Place.at(energy, logits, beta), rate[0], direction)


def _stationary(place: Place, logits: Real) -> Real:
    """Zero at a stationary point whose logits are normalized."""
    return place.imbalance + place.logits - logits


def _as_root(equations: Callable[[Real], Real], root: Real) -> Real:
    def solve_linear(linear: Callable[[Real], Real], values: Real) -> Real:
        return jnp.linalg.solve(jax.jacfwd(linear)(values), values)

    return jax.lax.custom_root(equations, root, lambda _, known: known, solve_linear)
