"""From a mean-field drift and variance to the saddle, and to the surrogate there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.differentiate import derivative

from surrogate.backend import Real, is_traced, namespace
from surrogate.bisection import bisect
from surrogate.checks import choice, real_array, require
from surrogate.evaluation import evaluate
from surrogate.exits.staging import frozen
from surrogate.exits.survey import features_between
from surrogate.precision import float64
from surrogate.processes import LinearChain, LinearDiffusion, StartLaw

SAMPLES = 2**14


class Linearization(NamedTuple):
    saddle: Real
    process: LinearChain | LinearDiffusion  # of √n·(m − saddle)
    stable: tuple[Real, Real]  # the nearest fixed points below and above, or the bracket's ends


@float64
def linearize(
    drift: Callable[..., Real],
    variance: Real | Callable[..., Real],
    bracket: tuple[float, float],
    *,
    kind: str = "diffusion",
    args: tuple[Any, ...] = (),
    move_probability: Real = 1.0,
    start_variance: Real | Callable[..., Real] = 0.0,
) -> Linearization:
    """The one unstable zero of `drift` in `bracket`, and the linear process of √n·(m − saddle).

    The order parameter m changes by drift(m, *args) on average, with variance(m, *args)/n: in a
    unit of time for a "diffusion", and in a move for a "chain". A start with mean m has the
    variance start_variance(m, *args)/n.

    >>> found = linearize(lambda m: np.tanh(2 * m) - m, 2.0, (-1, 1))
    >>> f"{found.process.rate:.10f} {found.process.volatility**2:.1f} {found.stable[1]:.6f}"
    '1.0000000000 2.0 0.957504'
    """
    kind = choice("kind", kind, ("diffusion", "chain"))
    ends = real_array("bracket", frozen(bracket))
    require(ends.shape == (2,), f"bracket must be two numbers (low, high); got {bracket!r}")
    require(ends[0] < ends[1], f"bracket must have low < high; got {bracket!r}")

    def at(name: str, function: Any, m: Real) -> Real:
        if not callable(function):
            return function
        return evaluate(name, lambda x: function(x, *args), namespace(m).asarray(m))[()]

    def flow(m: Real) -> Real:
        return at("drift", drift, m)

    cell = (ends[1] - ends[0]) / SAMPLES
    grid = ends[0] + cell * (np.arange(SAMPLES) + 0.5)
    values = frozen(flow(grid))
    xp = namespace(values)
    valid = require(xp.isfinite(values).all(), "the drift must be finite inside the bracket")
    turns = xp.diff((values > 0) * 1)
    count = (turns > 0).sum()
    valid *= require(
        count == 1,
        lambda: (
            f"the bracket {bracket} must hold one saddle, where the drift turns from negative to "
            f"positive; at {SAMPLES} even steps, it holds {count}"
            + (f", near {np.round(grid[:-1][turns > 0][:5], 6)}" if count else "")
        ),
    )
    # The drift has at most three zeros now, and this picks the cell of each.
    index, middle = xp.arange(SAMPLES - 1), xp.argmax(turns)
    falls = (turns < 0) & xp.stack([index < middle, index > middle])
    cells = xp.append(xp.where(falls.any(1), xp.argmax(falls, 1), middle), middle)
    grid = xp.asarray(grid)
    roots = bisect(flow, (grid[cells], grid[cells + 1])) * valid
    below, above = namespace(roots).where(falls.any(1), roots[:2], ends)
    saddle = roots[2]

    slope = _slope(flow, saddle, cell, ends)
    noise = real_array(
        "the variance at the saddle", at("variance", variance, saddle), 0, strict=True
    )
    spread = real_array("start_variance", at("start_variance", start_variance, saddle), 0)
    start = StartLaw(1.0, spread)
    if kind == "chain":
        chain = LinearChain(1 + slope, noise, move_probability=move_probability, start_law=start)
        return Linearization(saddle, chain, (below, above))
    require(move_probability == 1, 'move_probability needs kind="chain"')
    return Linearization(
        saddle, LinearDiffusion(slope, noise**0.5, start_law=start), (below, above)
    )


def _slope(flow: Callable[[Real], Real], saddle: Real, cell: Real, ends: Real) -> Real:
    if is_traced(saddle):
        import jax

        slope = jax.grad(flow)(saddle)
    else:  # the drift may be plain NumPy, which JAX cannot differentiate
        room = abs(ends - saddle).min()  # beyond the bracket the drift may be undefined
        steps = min(256 * cell, room / 2) / 16.0 ** np.array([range(4)] * 3)
        sides = np.array([[0], [-1], [1]])
        # A drift that is rounded, as to float32, is differenced over the longest steps alone.
        noise = float(features_between(flow, *ends).noise)
        noise *= noise > 1e-10
        steps = steps[:, :1] * 4 if noise else steps
        order, accuracy = 4 if noise else 8, max(1e-7, 1e3 * noise)
        found = derivative(
            flow,
            saddle,
            initial_step=np.minimum(steps, room / 2),
            step_direction=sides,
            maxiter=2,
            order=order,
        )
        best = np.argmin(np.nan_to_num(found.error, nan=np.inf), 1)
        slope, left, right = found.df[np.arange(3), best]
        require(
            abs(left - right) <= min(1e3 * accuracy, 0.05) * abs(slope)
            and found.error[0, best[0]] <= accuracy * abs(slope),
            f"the drift must have a slope above 0 at its saddle {saddle:.6g}; it has {left:.6g} "
            f"on the left and {right:.6g} on the right",
        )
    secant = (flow(saddle + cell / 2) - flow(saddle - cell / 2)) / cell
    message = "the drift is flat at its saddle, which therefore has no linear surrogate"
    return slope * require(frozen(slope) > frozen(secant) / 2, message)
