"""A diffusion's laws in time, by inverting their Laplace transforms.

The inversion is a Fourier series on a line in the right half-plane, with a smooth cut-off. One line
serves a band of times. Unlike a bent contour, it stays right when the drift makes a sharp delay.
"""

import math
from typing import Any

import numpy as np
import scipy.special

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import require
from surrogate.evaluation import evaluate
from surrogate.exits.coefficients import Coefficients
from surrogate.exits.diffusions import at_edges
from surrogate.exits.mesh import build_mesh
from surrogate.exits.panels import panel_series, slowness
from surrogate.exits.quadrature import WEIGHTS
from surrogate.exits.refinement import Estimate
from surrogate.exits.staging import frozen, staged, states
from surrogate.exits.window import Window

BAND = 4.0  # the ratio of a band's last time to its first
RADIUS = 4.0  # of the panels' series, which need TERMS terms there
TERMS = 30
BLOCK = 16
MOST_WORK = 3 * 10**7  # panels times frequencies
TRACED_PANELS = 768


def diffusion_laws(
    process: Any,
    points: Real,
    weights: Real,
    window: Window,
    times: Real,
    places: Real,
    level: int,
    tolerance: float,
) -> Estimate:
    """For each time, a row: P(left), P(right), their densities, the density of Z at each place,
    and P(undecided and Z ≤ place) at each. At time 0 all are 0."""
    arguments = process, points, weights, window, places, level, tolerance
    if is_traced(frozen(times)):
        groups, tops = list(np.arange(len(times))[:, None]), [frozen(t) + (t == 0) for t in times]
    else:
        plain = frozen(times)
        last = plain.max() or 1.0
        bands = np.floor(np.log(last / np.where(plain > 0, plain, last)) / np.log(BAND))
        groups = [np.flatnonzero(bands == band) for band in np.unique(bands)]
        tops = [plain[group].max() or last for group in groups]
    parts: list[Estimate] = []
    for index, (group, top) in enumerate(zip(groups, tops, strict=True)):
        if index and not len(places) and _not_begun(parts[-1], times[groups[index - 1]], tolerance):
            parts.append(Estimate(np.zeros((len(group), 4)), np.zeros((len(group), 4)), True))
        else:
            parts.append(_band(times[group], top, *arguments))
    xp, order = namespace([part.value for part in parts]), np.argsort(np.concatenate(groups))
    value, scale = (xp.concatenate([part[i] for part in parts])[order] for i in (0, 1))
    return Estimate(value, scale, all(part.final for part in parts))


def _not_begun(band: Estimate, times: Real, tolerance: float) -> bool:
    """Whether next to nothing has left by a band's first time, so that earlier ones are 0 too."""
    if is_traced(band.value) or not times.any():
        return False
    first = np.argmin(np.where(times > 0, times, np.inf))
    return bool(np.all(abs(band.value[first]) <= tolerance * band.scale[first] / 5))


def _band(
    times: Real,
    top: Real,
    process: Any,
    points: Real,
    weights: Real,
    window: Window,
    places: Real,
    level: int,
    tolerance: float,
) -> Estimate:
    digits = math.log(20 / tolerance)
    shift = digits / (4 * top)  # the series has period 4·top, and its images weigh e^(−digits)
    knots = namespace(points, places).concatenate([points, places])
    span = frozen(points).min(), frozen(points).max()
    from_ends = len(points) > 1 and not len(places) and not any(window.infinite)
    count = BLOCK * math.ceil(14 * digits / BLOCK)
    too_sharp = f"the law changes too sharply in time for the tolerance {tolerance:g}"
    while True:
        s = shift + 1j * np.pi / 2 * np.arange(count) / top
        fastest = abs(s[-1])

        def too_slow(xp: Any, edges: Real, found: Coefficients, fastest: Real = fastest) -> Real:
            near = _within_reach(xp, edges, found, span, shift, digits, from_ends)
            return near & (fastest * found.width * slowness(xp, found) > RADIUS)

        mesh = build_mesh(process, knots, window, level, tolerance / 10, too_slow, TRACED_PANELS)
        starts, targets = mesh.places[: len(points)], mesh.places[len(points) :]
        mass = (
            2 / evaluate("volatility", process.volatility_at, places) ** 2
            if len(places)
            else places
        )
        work = max(len(mesh.edges), count // 8) * count
        require(work <= MOST_WORK, too_sharp)
        arrays = mesh.coefficients, fastest, starts, weights, targets, mass
        pieces = namespace(s).array_split(s, 1 + work // 10**6)  # to bound the memory
        parts = [_transforms(piece, *arrays, reflects=window.reflects) for piece in pieces]
        transforms = namespace(parts).concatenate(parts)
        value, error = _inverse(transforms, times, top, shift, digits=digits)

        xp = namespace(value)
        sides = at_edges(frozen(mesh.coefficients), reflects=window.reflects, order=0)
        sides = xp.exp(sides[:, starts]) @ frozen(weights) + 1e-280
        unit = [sides, sides / top, xp.sqrt(frozen(mass) / top), xp.ones(len(places))]
        scale = frozen(xp.maximum(xp.concatenate(unit), abs(value)))
        ok = (frozen(error) <= tolerance * scale) | (times[:, None] == 0)
        if is_traced(ok) or ok.all():
            break
        count *= 2
    valid = require(ok, too_sharp)
    return Estimate(value * valid * (times[:, None] > 0), scale, mesh.final)


def _within_reach(
    xp: Any, edges: Real, found: Coefficients, span: Real, s: Real, digits: float, from_ends: bool
) -> Real:
    """The panels that are neither too long a way off, nor behind a hopeless barrier."""
    tilt = found.tilt[:, 1:-1]
    killing = s * found.mass[:, 1:-1] * found.width[:, None] ** 2
    delay = killing / (
        xp.sqrt(tilt**2 / 4 + killing) + abs(tilt) / 2 + 1e-300
    )  # −log E e^(−s·time)
    before, after = edges[1:] <= span[0], edges[:-1] >= span[1]

    def from_starts(leftward: Real, rightward: Real) -> Real:
        leftward, rightward = (xp.minimum(cost @ WEIGHTS, 1e3) for cost in (leftward, rightward))
        leftward, rightward = leftward * before, rightward * after
        return xp.cumsum(leftward[::-1])[::-1] - leftward + xp.cumsum(rightward) - rightward

    distance = from_starts(delay, delay)
    if from_ends:  # of a wide start, only the part near the ends can leave in time
        own = xp.minimum(delay @ WEIGHTS, 1e3)
        distance = xp.minimum(xp.cumsum(own), xp.cumsum(own[::-1])[::-1]) - own
    return (distance < 1.3 * digits) & (from_starts(tilt, -tilt) < 750)


@staged("reflects")
def _transforms(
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
    """The transforms of the columns of `diffusion_laws`, with a row for each s."""
    panels = panel_series(xp, found, TERMS)
    reach = fastest * panels.width * panels.slowness
    # Panels too wide for their series are out of reach, and there the clock may as well run slow.
    slowed = RADIUS / xp.maximum(frozen(reach), RADIUS)
    series = xp.array([panels.resistance, panels.killing_left, panels.killing_right])
    series = series * _powers(xp, reach * slowed, TERMS)
    b, on_left, on_right = series.transpose(0, 2, 1) @ _powers(xp, s / fastest, TERMS)
    unit = (slowed * panels.slowness)[:, None] * s / b
    on_left, on_right, b = on_left * unit, on_right * unit, b * panels.width[:, None]
    right, left = xp.exp(panels.log_right)[:, None], xp.exp(panels.log_left)[:, None]
    if xp is np:
        born = np.bincount(starts, weights, len(b) + 1)[:, None]
    else:
        born = xp.zeros(len(b) + 1).at[starts].add(weights)[:, None]

    def cross(
        state: Real, born: Real, b: Real, onward: Real, back: Real, near: Real, far: Real
    ) -> Real:
        """The rate of loss behind an edge, and the mass that has come from there."""
        loss = state[0] + near
        share = 1 / (onward + b * loss)
        return xp.array([back * loss * share + far, (state[1] + born) * onward * share])

    def both(upward: Real, downward: Real) -> Real:
        return xp.stack([upward, downward[::-1]], 1)

    ends = xp.array([[0.0 if r else 1e130 for r in reflects], [0.0, 0.0]])[..., None] + 0 * s
    pairs = [(born[:-1], born[1:]), (b, b), (right, left), (left, right)]
    pairs += [(on_left, on_right), (on_right, on_left)]
    swept = states(xp, cross, ends, *(both(*pair) for pair in pairs))
    leaving = swept[-1, 1, ::-1] * ~np.array(reflects)[:, None]
    columns = [leaving / s, leaving]
    if len(targets):
        loss, arrived = (swept[:, i, 0] + swept[::-1, i, 1] for i in (0, 1))
        green = (arrived + born) / loss
        killed = xp.cumsum(green[:-1] * on_left + green[1:] * on_right, 0)
        killed = xp.concatenate([0 * killed[:1], killed])
        columns += [green[targets] * mass[:, None], killed[targets] / s]
    return xp.concatenate(columns).T


@staged("digits")
def _inverse(
    xp: Any, transforms: Real, times: Real, top: Real, shift: Real, *, digits: float
) -> tuple[Real, Real]:
    """The functions at `times`, and how far an earlier cut-off moves them."""
    count, columns = transforms.shape
    position = np.arange(count)[:, None] / count
    tapers = scipy.special.erfc(math.sqrt(digits) * (2 * position / [1, 0.8] - 1)) / 2
    tapers[0] /= 2
    terms = (tapers[..., None] * transforms[:, None]).reshape(count, -1)
    turn = xp.exp(0.5j * np.pi * times / top)
    within = _powers(xp, turn, BLOCK).T
    blocks = _powers(xp, xp.exp(0.5j * np.pi * BLOCK * times / top), count // BLOCK)
    total = 0.0
    for block, rows in zip(blocks, terms.reshape(-1, BLOCK, 2 * columns), strict=True):
        total = total + block[:, None] * (within @ rows)
    total = xp.real(total) * (xp.exp(shift * times) / (2 * top))[:, None]
    return total[:, :columns], abs(total[:, :columns] - total[:, columns:])


def _powers(xp: Any, x: Real, count: int) -> Real:
    return xp.cumprod(xp.stack([xp.ones_like(x)] + [x] * (count - 1)), 0)
