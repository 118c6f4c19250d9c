"""The points inside a window at which a diffusion's volatility vanishes.

Where the volatility vanishes like √distance or faster, noise cannot carry a run across, and the
drift there decides. If it points back, the zero reflects. If it points on, the zero is a gate that
runs pass one way only. If it vanishes too, the zero is a trap: a run that tends to it never leaves.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, iterate, namespace
from surrogate.evaluation import evaluate
from surrogate.exits.jumps import level_shift
from surrogate.exits.staging import chosen, frozen

SAMPLES = np.linspace(0, 1, 512)  # in each of the survey's intervals
ZOOM, ZOOMS = np.linspace(0, 1, 64), 12  # each leaves 2/63 of an interval
TRACED_DIPS = 8


class Zero(NamedTuple):
    """As runs meet it from one side."""

    place: float
    moving: Real  # the place, with its derivative
    way: int  # −1 for runs that go left, and 1 for those that go right
    kind: str  # "wall", "gate" or "trap"


def find_zeros(process: Any, bounds: Real) -> list[Zero]:
    """Those between the first and the last of `bounds`, in order for each way."""
    return [
        _classified(process, place, gap, way)
        for way in (-1, 1)
        for place, gap in zip(*_vanishing_points(process, bounds, way), strict=True)
        if not np.isnan(place)
    ]


def has_zero(process: Any, bounds: Real) -> Real:
    """As much as can be told under jit."""
    places = [_vanishing_points(process, bounds, way)[0] for way in (-1, 1)]
    return ~namespace(places).isnan(namespace(places).concatenate(places)).all()


def _size(process: Any) -> Callable[[Real], Real]:
    def size(x: Real) -> Real:
        values = abs(frozen(evaluate("volatility", process.volatility_at, x)))
        return namespace(values).where(values < np.inf, values, 0.0)

    return size


def _vanishing_points(process: Any, bounds: Real, way: int) -> tuple[Real, Real]:
    """The zeros that runs meet going this `way`, or NaN, and a gap that is small beside each."""
    size = _size(process)
    x = (bounds[:-1, None] + (bounds[1:] - bounds[:-1])[:, None] * SAMPLES[:-1]).ravel()
    hair = 1e-14 * (bounds[-1] - bounds[0])
    x = namespace(x).clip(namespace(x).append(x, bounds[-1]), bounds[0] + hair, bounds[-1] - hair)
    values = size(x)
    xp = namespace(values)
    (x_before, x_after), (before, after) = (
        (padded[:-2], padded[2:])[::way]
        for padded in (xp.pad(x, 1, "edge"), xp.pad(values, 1, "edge"))
    )
    # A sample next to a zero is at most √(1/3) times its other neighbour.
    dips = (values <= xp.minimum(before, after)) & (values < 0.9 * xp.maximum(before, after))
    near, far = chosen(dips, x_before, TRACED_DIPS), chosen(dips, x_after, TRACED_DIPS)
    if len(near) == 0:
        return near, near
    cell = abs(far - near)

    def zoom(_: int, ends: tuple[Real, Real]) -> tuple[Real, Real]:
        x = ends[0][:, None] + (ends[1] - ends[0])[:, None] * ZOOM
        least = size(x).argmin(1)[:, None] + np.array([-1, 1])
        return tuple(xp.take_along_axis(x, xp.clip(least, 0, len(ZOOM) - 1), 1).T)

    z = iterate(xp, zoom, (near, far), ZOOMS)[1]
    z = xp.where(abs(z) < 1e-15 * cell, 0.0, z)
    gap = 1e-8 * abs(z) + 1e-11 * cell
    there, beside, further = size(z - way * gap * np.array([[0], [1], [100]]))
    vanishes = (there <= 1e-3 * beside) & (beside > 0) & (further > 9.9 * beside)
    inside = (z > bounds[0] + 2 * hair) & (z < bounds[-1] - 2 * hair)
    return xp.where(vanishes & inside, z, np.nan), gap


def _classified(process: Any, place: float, gap: float, way: int) -> Zero:
    x = place + way * gap * np.array([-1.0, -100.0, 1.0, 100.0])
    near, before, far, after = way * frozen(evaluate("drift", process.drift_at, x))
    # A drift that has fallen by half within so small a gap vanishes at the zero.
    near, far = near * (abs(near) > abs(before) / 2), far * (abs(far) > abs(after) / 2)
    kind = "wall" if near < 0 else "gate" if near > 0 and not far <= 0 else "trap"

    def volatility(x: Real) -> Real:
        return evaluate("volatility", process.volatility_at, x)

    # The zero moves as a level set of the volatility does, just beside it.
    shift = level_shift(volatility, x[:1])[0] if is_traced(volatility(x[:1])) else 0.0
    return Zero(place, place + shift, way, kind)
