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
from surrogate.exits.diffusion.compartments import Compartment
from surrogate.exits.diffusion.mesh import build_mesh
from surrogate.exits.diffusion.resolvent import Reach, powers, transforms
from surrogate.exits.diffusion.scale_function import at_edges
from surrogate.exits.refinement import Estimate, Question
from surrogate.exits.staging import frozen, staged

BAND = 4.0  # the ratio of a band's last time to its first
BLOCK = 16
MOST_WORK = 1.5e7  # panels times frequencies
TRACED_PANELS = 768
TRACED_BANDS = 6


def diffusion_laws(question: Question, times: Real) -> Estimate:
    """A row for each time: P(left), P(right), their densities, the density of Z at each place,
    and P(undecided and Z ≤ place) at each. At time 0 all are 0."""
    process, points, weights, window, places, _, tolerance = question
    plain = frozen(times)
    xp = namespace(plain)
    last = plain.max() + (plain.max() == 0)
    bands = xp.floor(xp.log(last / xp.where(plain > 0, plain, last)) / np.log(BAND)).astype(int)
    some = xp.zeros(1) + frozen(window.interior)
    noise = evaluate("volatility", process.volatility_at, some)
    drift = evaluate("drift", process.drift_at, some)
    if is_traced(frozen((times, points, weights, window[:2], places, noise, drift))):
        return _all_bands(question, times, last, bands)

    groups = [np.flatnonzero(bands == band) for band in np.unique(bands)]
    parts, begun = [], True
    for group in groups:
        if begun:
            part = _band(question, times[group], plain[group].max() or last)
        else:
            part = Estimate(*np.zeros((2, 1, 4)).repeat(len(group), 1))._replace(final=True)
        parts.append(part)
        if not len(places) and not is_traced(part.value) and plain[group].any():
            first = np.argmin(np.where(plain[group] > 0, plain[group], np.inf))
            begun = bool(np.any(abs(part.value[first]) > tolerance * part.scale[first] / 5))
    xp, order = namespace([part.value for part in parts]), np.argsort(np.concatenate(groups))
    value, scale = (xp.concatenate([part[i] for part in parts])[order] for i in (0, 1))
    return Estimate(value, scale, all(part.final for part in parts))


def _all_bands(question: Question, times: Real, last: Real, bands: Real) -> Estimate:
    """Under jit, one loop over the bands. A traced time before the earliest of them gets NaN."""
    import jax

    xp = jax.numpy
    wanted = np.arange(TRACED_BANDS) if is_traced(bands) else np.unique(bands)

    @jax.checkpoint
    def add_band(so_far: Real, band: Real) -> tuple[Real, None]:
        top = last / BAND**band
        part = _band(question, xp.where(bands == band, times, top), top)
        return xp.where((bands == band)[:, None], xp.array(part[:2]), so_far), None

    nothing = xp.full((2, len(times), 4 + 2 * len(question.places)), np.nan)
    return Estimate(*jax.lax.scan(add_band, nothing, wanted)[0])


def _band(question: Question, times: Real, top: Real) -> Estimate:
    process, points, weights, window, places, level, tolerance = question
    digits = math.log(20 / tolerance)
    shift = digits / (4 * top)  # the series has period 4·top, and its images weigh e^(−digits)
    knots = namespace(points, places).concatenate([points, places])
    span = frozen(points).min(), frozen(points).max()
    from_ends = len(points) > 1 and not len(places) and not any(window.infinite)
    mass = 2 / evaluate("volatility", process.volatility_at, places) ** 2 if len(places) else places
    too_sharp = f"the law changes too sharply in time for the tolerance {tolerance:g}; raise it"
    count = BLOCK * math.ceil(14 * digits / BLOCK)
    while True:
        s = shift + 1j * np.pi / 2 * np.arange(count) / top
        reach = Reach(span, shift, abs(s[-1]), digits, from_ends)
        mesh = build_mesh(
            Compartment(process, window, np.zeros(0)),
            knots,
            level,
            tolerance / 10,
            reach,
            TRACED_PANELS,
        )
        work = max(len(mesh.edges), count // 2) * count
        require(work <= MOST_WORK, too_sharp)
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
        unit = [sides, sides / top, xp.sqrt(frozen(mass) / top), xp.ones(len(places))]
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
