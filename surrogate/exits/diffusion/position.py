"""The law of a diffusion's position, by inverting its Laplace transform in time.

The inversion is a Fourier series on a line in the right half-plane, with a smooth cut-off. One line
serves a band of times. Unlike a bent contour, it stays right for any mixture of sharp delays.
"""

import math
from typing import Any

import numpy as np
import scipy.special

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import require
from surrogate.evaluation import evaluate
from surrogate.exits.diffusion.compartments import Compartment, compartments
from surrogate.exits.diffusion.mesh import build_mesh
from surrogate.exits.diffusion.resolvent import Reach, powers, transforms
from surrogate.exits.diffusion.scale_function import at_edges
from surrogate.exits.refinement import Estimate, PositionQuestion
from surrogate.exits.staging import frozen, is_hidden, staged

BAND = 4.0  # the ratio of a band's last time to its first
BLOCK = 16
MOST_WORK = 1.5e7  # panels times frequencies
TRACED_PANELS = 768
TRACED_BANDS = 6


def diffusion_position(question: PositionQuestion, times: Real) -> Estimate:
    """A row for each time: P(left), P(right), the density of Z at each place, and then
    P(undecided and Z ≤ place) at each. At time 0 all are 0."""
    parts = compartments(question.process, question.points, question.window, question.survey)
    if not any(closed for _, part in parts for closed in part.closed):
        return _by_bands(parts[0][1], question, times)
    found = [
        _between_zeros(
            part, question._replace(points=question.points[i], weights=question.weights[i]), times
        )
        for i, part in parts
    ]
    return Estimate(sum(each.value for each in found), sum(each.scale for each in found))


def _between_zeros(part: Compartment, question: PositionQuestion, times: Real) -> Estimate:
    """Runs that reach a closed end stay there, and count as undecided."""
    (low, high), y, total = frozen(part.window[:2]), frozen(question.places), question.weights.sum()
    xp, started = namespace(question.places, total), (frozen(times) > 0)[:, None]
    if low >= high:  # the start is in a trap
        value = xp.concatenate([np.zeros(2 + len(y)), total * (y >= low)]) * started
        return Estimate(value, np.ones(value.shape))
    below, above = part.closed[0] & (y <= low), part.closed[1] & (y >= high)
    places = xp.where(below | above, frozen(part.window.interior), question.places)
    value, scale, _ = _by_bands(part, question._replace(places=places), times)
    xp = namespace(value)
    trapped, gone = value[:, :2] * np.array(part.closed), value[:, :2] * ~np.array(part.closed)
    density, cumulative = xp.split(value[:, 2:], 2, 1)
    cumulative = cumulative * ~below + trapped[:, :1] * (y >= low)
    cumulative = xp.where(above, total * started - gone.sum(1, keepdims=True), cumulative)
    return Estimate(xp.concatenate([gone, density * ~(below | above), cumulative], 1), scale)


def _by_bands(part: Compartment, question: PositionQuestion, times: Real) -> Estimate:
    plain = frozen(times)
    xp = namespace(plain)
    last = plain.max() + (plain.max() == 0)
    bands = xp.floor(xp.log(last / xp.where(plain > 0, plain, last)) / np.log(BAND)).astype(int)
    if is_hidden(times, part.process, part.window[:2], part.cuts, question.points, question.places):
        return _all_bands(part, question, times, last, bands)

    groups = [np.flatnonzero(bands == band) for band in np.unique(bands)]
    parts = [_band(part, question, times[group], plain[group].max() or last) for group in groups]
    xp, order = namespace([each.value for each in parts]), np.argsort(np.concatenate(groups))
    value, scale = (xp.concatenate([each[i] for each in parts])[order] for i in (0, 1))
    return Estimate(value, scale, all(each.final for each in parts))


def _all_bands(
    part: Compartment, question: PositionQuestion, times: Real, last: Real, bands: Real
) -> Estimate:
    """Under jit, one loop over the bands. A traced time before the earliest of them gets NaN."""
    import jax

    xp = jax.numpy
    wanted = np.arange(TRACED_BANDS) if is_traced(bands) else np.unique(bands)

    @jax.checkpoint
    def add_band(so_far: Real, band: Real) -> tuple[Real, None]:
        top = last / BAND**band
        found = _band(part, question, xp.where(bands == band, times, top), top)
        return xp.where((bands == band)[:, None], xp.array(found[:2]), so_far), None

    nothing = xp.full((2, len(times), 2 + 2 * len(question.places)), np.nan)
    return Estimate(*jax.lax.scan(add_band, nothing, wanted)[0])


def _band(part: Compartment, question: PositionQuestion, times: Real, top: Real) -> Estimate:
    process, points, weights, _, _, places, level, tolerance = question
    window = part.window
    digits = math.log(20 / tolerance)
    shift = digits / (4 * top)  # the series has period 4·top, and its images weigh e^(−digits)
    knots = namespace(points, places).concatenate([points, places])
    span = frozen(points).min(), frozen(points).max()
    mass = 2 / evaluate("volatility", process.volatility_at, places) ** 2
    too_sharp = f"the law changes too sharply in time for the tolerance {tolerance:g}; raise it"
    count = BLOCK * math.ceil(14 * digits / BLOCK)
    while True:
        s = shift + 1j * np.pi / 2 * np.arange(count) / top
        reach = Reach(span, shift, abs(s[-1]), digits)
        mesh = build_mesh(
            part,
            knots,
            level,
            tolerance / 10,
            reach,
            TRACED_PANELS,
        )
        work = max(len(mesh.edges), count // 2) * count
        is_crowded = 2 * len(knots) > len(mesh.edges) > count
        too_many = f"{len(knots)} points and starts are too many here; give fewer at a time"
        require(work <= MOST_WORK, too_many if is_crowded else too_sharp)
        starts, targets = mesh.places[: len(points)], mesh.places[len(points) :]
        arrays = mesh.coefficients, reach.fastest, starts, weights, targets, mass
        pieces = namespace(s).array_split(s, 1 + work // 10**6)  # to bound the memory
        parts = [transforms(piece, *arrays, reflects=window.reflects) for piece in pieces]
        value, error = _inverse(
            namespace(parts).concatenate(parts), times, top, shift, digits=digits
        )

        sides = at_edges(frozen(mesh.coefficients), reflects=window.reflects, order=0)
        xp = namespace(value)
        sides = xp.exp(sides[:, starts]) @ frozen(weights) + 1e-280
        unit = [sides, xp.sqrt(frozen(mass) / top), xp.ones(len(places))]
        scale = frozen(xp.maximum(xp.concatenate(unit), abs(value)))
        ok = (frozen(error) <= tolerance * scale) | (times[:, None] == 0)
        if is_traced(ok) or ok.all():
            is_noise = (abs(value) < tolerance * 1e-4 * scale) | (times[:, None] == 0)
            value = value * require(ok, too_sharp) * ~is_noise
            return Estimate(value, scale, mesh.final)
        count *= 2


@staged("digits")
def _inverse(
    xp: Any, series: Real, times: Real, top: Real, shift: Real, *, digits: float
) -> tuple[Real, Real]:
    """The functions at `times`, and how far an earlier cut-off moves them."""
    count, columns = series.shape
    position = np.arange(count)[:, None] / count
    tapers = scipy.special.erfc(math.sqrt(digits) * (2 * position / [1, 0.8] - 1)) / 2
    tapers[0] /= 2
    terms = (tapers[..., None] * series[:, None]).reshape(count, -1)
    turn = xp.exp(0.5j * np.pi * times / top)
    within = powers(xp, turn, BLOCK).T
    blocks = powers(xp, xp.exp(0.5j * np.pi * BLOCK * times / top), count // BLOCK)
    total = 0.0
    for block, rows in zip(blocks, terms.reshape(-1, BLOCK, 2 * columns), strict=True):
        total = total + block[:, None] * (within @ rows)
    total = xp.real(total) * (xp.exp(shift * times) / (2 * top))[:, None]
    return total[:, :columns], abs(total[:, :columns] - total[:, columns:])
