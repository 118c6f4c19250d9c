"""Laplace transforms in time of a diffusion's laws, from one sweep each way over its mesh."""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import Coefficients
from surrogate.exits.diffusion.panels import Panels, panel_series, slowness
from surrogate.exits.quadrature import WEIGHTS
from surrogate.exits.staging import frozen, running_products, staged, states

RADIUS = 4.0  # of the panels' series, which need TERMS terms there
TERMS = 30
ABSORBING = 1e130  # the rate of loss at an end that absorbs
HOPELESS = 750.0  # a barrier that is not crossed in any time that a float can hold


class Reach(NamedTuple):
    """The panels that matter to transforms at real part `shift`, and so must be narrow enough."""

    starts: tuple[Real, Real]  # the lowest and the highest
    shift: Real
    fastest: Real
    digits: float

    def too_wide(self, xp: Any, edges: Real, found: Coefficients) -> Real:
        tilt = found.tilt[:, 1:-1]
        killing = self.shift * found.mass[:, 1:-1] * found.width[:, None] ** 2
        # For a crossing, this is −log E exp(−shift·time).
        delay = killing / (xp.sqrt(tilt**2 / 4 + killing) + abs(tilt) / 2 + 1e-300) @ WEIGHTS
        rise = tilt @ WEIGHTS

        def outward(down: Real, up: Real) -> Real:
            down, up = xp.minimum(down, 1e3), xp.minimum(up, 1e3)
            return xp.cumsum(down[::-1])[::-1] - down, xp.cumsum(up) - up

        below, above = edges[1:] <= self.starts[0], edges[:-1] >= self.starts[1]
        distance = sum(outward(delay * below, delay * above))
        near = (distance < 1.3 * self.digits) & (
            sum(outward(rise * below, -rise * above)) < HOPELESS
        )
        return near & (self.fastest * found.width * slowness(xp, found) > RADIUS)


class Rates(NamedTuple):
    """Of the birth–death process on a mesh's edges: a row for each panel, a column for each s."""

    b: Real  # the rates of the steps are `right` and `left` over this
    on_left: Real  # the killing on the panel's left edge
    on_right: Real
    right: Real
    left: Real


def panel_rates(xp: Any, panels: Panels, s: Real, fastest: Real, clock: Real) -> Rates:
    """For each s up to `fastest` in size, with each panel's time running at the speed `clock`."""
    pace = clock * panels.slowness
    series = xp.array([panels.resistance, pace * panels.killing_left, pace * panels.killing_right])
    series = (series * powers(xp, pace * panels.width * fastest, TERMS)).transpose(0, 2, 1)
    monomials = powers(xp, s / fastest, TERMS)
    # Read as pairs of floats, complex numbers need only a real matrix product.
    sums = (series @ monomials.view(float)).view(s.dtype) if xp is np else series @ monomials
    b, on_left, on_right = sums
    unit = s / b
    on_left *= unit
    on_right *= unit
    b *= panels.width[:, None]
    right, left = xp.exp(panels.log_right)[:, None], xp.exp(panels.log_left)[:, None]
    return Rates(b, on_left, on_right, right, left)


@staged("reflects")
def transforms(
    xp: Any,
    s: Real,
    found: Coefficients,
    fastest: Real,
    starts: Real,
    weights: Real,
    targets: Real,
    mass: Real,
    *,
    reflects: tuple[bool, bool],
) -> Real:
    """The transforms of the columns of `diffusion_position`, for each s up to `fastest` in size."""
    # Panels too wide for their series are out of reach, and there the clock may as well run slow.
    needed = fastest * found.width * slowness(xp, found)
    clock = RADIUS / xp.maximum(frozen(needed), RADIUS)
    b, on_left, on_right, right, left = panel_rates(
        xp, panel_series(xp, found, TERMS), s, fastest, clock
    )
    born = (weights @ (starts[:, None] == np.arange(len(b) + 1)))[:, None]

    def cross(
        state: Real, born: Real, b: Real, onward: Real, back: Real, near: Real, far: Real
    ) -> Real:
        """The rate of loss behind an edge, and the mass that has come from there."""
        loss = state[0] + near
        share = 1 / (onward + b * loss)
        return xp.array([back * loss * share + far, (state[1] + born) * onward * share])

    def both(upward: Real, downward: Real) -> Real:
        return xp.stack([upward, downward[::-1]], 1)

    ends = xp.array([[0.0 if r else ABSORBING for r in reflects], [0.0, 0.0]])[..., None] + 0 * s
    pairs = [(born[:-1], born[1:]), (b, b), (right, left), (left, right)]
    pairs += [(on_left, on_right), (on_right, on_left)]
    swept = states(xp, cross, ends, *(both(*pair) for pair in pairs))
    leaving = swept[-1, 1, ::-1] * ~np.array(reflects)[:, None]
    loss, arrived = (swept[:, i, 0] + swept[::-1, i, 1] for i in (0, 1))
    green = (arrived + born) / loss
    killed = xp.cumsum(green[:-1] * on_left + green[1:] * on_right, 0)
    killed = xp.concatenate([0 * killed[:1], killed])
    columns = [leaving / s, green[targets] * mass[:, None], killed[targets] / s]
    return xp.concatenate(columns).T


def powers(xp: Any, x: Real, count: int) -> Real:
    return running_products(xp, xp.where(np.arange(count)[:, None] == 0, 1.0, x))
