"""A fine look at a process's functions, for the jumps, kinks and spikes that nodes could miss.

The window is sampled evenly, in 32 stretches. A stretch is rough if no polynomial fits its samples.
Each rough one is cut in eight and sampled again, until its parts are smooth or only floats apart.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace, repeat_while
from surrogate.checks import require
from surrogate.evaluation import evaluate
from surrogate.exits.diffusion.zeros import Zero, find_zeros, has_zero
from surrogate.exits.jumps import followed
from surrogate.exits.staging import chosen, frozen, is_hidden
from surrogate.exits.window import Window
from surrogate.processes import Gaussian, is_diffusion

PARTS = 8
SAMPLES = np.linspace(0, 1, 64)  # on 32 stretches, they are under 0.05% of the window apart
_basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * SAMPLES - 1, 15))[0]
MISFIT = np.eye(len(SAMPLES)) - _basis @ _basis.T  # what a polynomial of degree 15 leaves over
OFFSETS = (np.arange(PARTS)[:, None] + SAMPLES) / PARTS
QUARTERS = np.linspace(0, 1, 5)

SMOOTH = 1e-12  # a misfit, as a share of the function's size
NOISY = 1e-5  # a misfit below this that is everywhere is rounding error, as of float32
MARGIN = 2.0**-24  # of the window, left out at its ends, where the functions may be singular
ODD_SHIFT = 1e-3 / np.pi
POINTLIKE = 2.0**-20  # of the window: a narrower feature is marked by one cut
DOUBLINGS = 8  # an infinite window is surveyed to 2⁸ times the spread of its starts and end
MOST_STRETCHES, TRACED_STRETCHES, TRACED_CUTS = 1024, 48, 32
NO_CUTS = np.zeros(0)
EPSILON = np.finfo(float).eps


class Survey(NamedTuple):
    cuts: Real  # edges that a mesh must have. A jump's carries its derivative. Spare ones are inf
    noise: float  # the functions' rounding error, as a share of their size
    zeros: list[Zero]  # of a diffusion's volatility
    margin: Real  # the length that is left out at each end

    @property
    def start_cuts(self) -> Real:
        """For an average over the start: beside a zero, answers vary as powers of the distance."""
        if not self.zeros:
            return self.cuts
        steps = self.margin * 16.0 ** np.arange(-1, 6)
        graded = [zero.moving - zero.way * np.r_[0, steps] for zero in self.zeros]
        return namespace(self.cuts, graded).concatenate([self.cuts, *graded])

    def attainable(self, tolerance: float) -> float:
        """No answer can be better than the functions that it comes from."""
        return max(tolerance, 100 * self.noise)


def cuts_within(cuts: Real, low: Real, high: Real, spare: Real = None) -> Real:
    """Those strictly inside. Under jit the others cannot be dropped, and become `spare`."""
    if len(cuts) == 0:
        return cuts
    outside = (frozen(cuts) <= frozen(low)) | (frozen(cuts) >= frozen(high))
    return namespace(outside).where(outside, spare, cuts) if is_traced(outside) else cuts[~outside]


class Features(NamedTuple):
    """Of one function. Under jit, both are NaN if it has too many."""

    cuts: Real
    noise: Real


class Stretches(NamedTuple):
    low: Real
    width: Real
    size: Real  # of the function nearby


def survey(process: Any, start: Real | Gaussian, window: Window) -> Survey:
    """Look at each function of `process`, as far as runs from `start` can be expected to go."""
    bounds = _bounds(process, start, window)
    span = 4 * (bounds[1:] - bounds[:-1]).min()
    with np.errstate(all="ignore"):
        features = [
            _features(
                functools.partial(evaluate, *named),
                bounds,
                span,
                functools.partial(followed, *named),
            )
            for named in _functions(process)
        ]
        cuts = _joined([cuts for cuts, _ in features])
        noise = max([float(noise) for _, noise in features if not is_traced(noise)], default=0.0)
        zeros = []
        if is_diffusion(process) and callable(process.volatility):
            if is_hidden(process, cuts, start, window[:2]):  # jit cannot divide the window
                failure = require(~has_zero(process, bounds), "jit cannot pass the volatility's 0")
                cuts = namespace(cuts, failure).append(cuts, np.inf * failure)
            else:
                zeros = find_zeros(process, bounds)
    return Survey(cuts, noise, zeros, MARGIN * span)


def features_between(function: Callable[[Real], Real], low: float, high: float) -> Features:
    """Of any elementwise function of plain arrays, between two finite ends."""
    with np.errstate(all="ignore"):
        return _features(function, low + (high - low) * QUARTERS, high - low, lambda x, *_: x)


def _joined(cuts: list[Real]) -> Real:
    """Under jit there are always `TRACED_CUTS`, which are NaN if that is too few."""
    xp = namespace(cuts)
    joined = xp.concatenate([NO_CUTS, *cuts])
    if not is_hidden(joined):
        return joined
    fits = ((frozen(joined) != np.inf).sum() <= TRACED_CUTS) & ~xp.isnan(joined).any()
    return xp.where(fits, xp.sort(joined)[:TRACED_CUTS], np.nan)


def _functions(process: Any) -> list[tuple[str, Callable[[Real], Real]]]:
    """The user's own, as functions of the state. A chain's variance is seen early and late."""
    given = [name for name, value in vars(process).items() if callable(value)]
    found = [(name, getattr(process, f"{name}_at")) for name in given if name != "variance"]
    if "variance" in given:
        found += [("variance", functools.partial(process.variance_at, t=t)) for t in (0.0, 2.0**30)]
    return found


def _bounds(process: Any, start: Real | Gaussian, window: Window) -> Real:
    """The window's quarters, and towards an infinite end, intervals that double."""
    low, high = frozen(window[:2])
    if not any(window.infinite):
        return low + (high - low) * QUARTERS
    centres = frozen(start.mean if isinstance(start, Gaussian) else start)
    xp, middle = namespace(centres, low, high), frozen(window.interior)
    anchors = xp.append(xp.clip(centres, low, high), xp.array([low, high, middle]))
    anchors = xp.where(xp.isinf(anchors), middle, anchors)
    first, last = anchors.min(), anchors.max()
    spread = xp.maximum(last - first, 1.0)
    if not is_diffusion(process):
        step = evaluate("variance", process.variance_at, first + np.zeros(1), np.zeros(1)) ** 0.5
        spread = namespace(step, spread).fmax(spread, frozen(step[0]))
    first, last = first - spread * window.infinite[0], last + spread * window.infinite[1]
    far = spread * (2.0 ** np.arange(1, DOUBLINGS + 1) - 1)
    parts = [first - far[::-1], first + (last - first) * QUARTERS, last + far]
    wanted = window.infinite[0], True, window.infinite[1]
    return namespace(parts).concatenate([p for p, w in zip(parts, wanted, strict=True) if w])


def _features(
    function: Callable[[Real], Real], bounds: Real, span: Real, follow: Callable[..., Real]
) -> Features:
    """`follow` gives the places of jumps their derivatives."""

    def at(x: Real) -> Real:
        return frozen(function(x))

    # A kink just where two stretches meet would go unseen, so they do not meet at round numbers.
    shifts = np.full(len(bounds), ODD_SHIFT)
    shifts[0], shifts[-1] = MARGIN, -MARGIN
    bounds = bounds + span * shifts
    first = Stretches(bounds[:-1], bounds[1:] - bounds[:-1], None)
    values = at(_samples(first))
    if not is_traced(values) and _is_plainly_smooth(values):
        return Features(NO_CUTS, 0.0)
    parts, misfit = _look(values, first)
    if not is_traced(misfit) and not (misfit > SMOOTH).any():
        return Features(NO_CUTS, 0.0)

    xp = namespace(misfit)
    capacity = MOST_STRETCHES if xp is np else TRACED_STRETCHES
    shortest = 1e-17 * span

    def can_split(stretches: Stretches) -> Real:
        return stretches.width > 16 * EPSILON * abs(stretches.low) + shortest

    def zoom(state: tuple[Stretches, Real, Real]) -> tuple[Stretches, Real, Real]:
        """Replace each stretch by its rough parts, if it has any."""
        stretches, noise, _ = state
        parts, misfit = _look(at(_samples(stretches)), stretches)
        misfit = misfit * can_split(stretches)[:, None]
        is_noise = ((misfit > SMOOTH + 4 * noise) & (misfit < NOISY)).sum() > capacity
        noise = xp.where(is_noise, xp.where(misfit < NOISY, misfit, 0.0).max(), noise)
        rough = misfit > SMOOTH + 4 * noise
        stays = ~rough.any(1) & ~xp.isnan(stretches.low) & ~is_noise
        mask = xp.append(stays, rough)
        both = (xp.append(*pair) for pair in zip(stretches, parts, strict=True))
        kept = Stretches(*(chosen(mask, values, capacity) for values in both))
        # A function that is rough all over is left to the mesh, which then cannot miss it.
        fits = mask.sum() <= capacity
        return kept, xp.where(fits | (xp is np), noise, np.nan), rough.any() & fits

    rough = (misfit > SMOOTH).ravel()
    state = (
        Stretches(*(chosen(rough, x.ravel(), capacity) for x in parts)),
        xp.zeros(()),
        rough.any(),
    )
    last, noise, _ = repeat_while(xp, lambda state: state[2], zoom, state)
    if len(last.low) == 0:
        return Features(NO_CUTS, noise)

    is_point = last.width < POINTLIKE * span
    points = _sharpest(at, last, shortest)
    points = follow(points, ~can_split(last) & is_point, shortest)
    low = namespace(points).where(is_point, points, last.low)
    high = xp.where(is_point, np.nan, last.low + last.width)
    return Features(_distinct(namespace(low).append(low, high), span) + 0 * noise, noise)


def _samples(stretches: Stretches) -> Real:
    """By stretch, part and sample."""
    return stretches.low[:, None, None] + stretches.width[:, None, None] * OFFSETS


def _is_plainly_smooth(values: Real) -> bool:
    """The usual case, by a test that is quicker than `_look` and stricter."""
    parts = values.reshape(-1, len(SAMPLES))
    size = sorted(abs(parts[:, 1]).tolist())[len(parts) // 2]
    return abs(parts.dot(MISFIT)).max() < SMOOTH * size


def _look(values: Real, stretches: Stretches) -> tuple[Stretches, Real]:
    """The parts of each stretch along a second axis, and their misfits as shares of their sizes."""
    low, width, size = stretches
    xp = namespace(values)
    own = abs(values[..., 1:-1]).max(-1)
    size = xp.sort(own.ravel())[own.size // 2] if size is None else size[:, None]
    size = xp.fmax(own, size)
    # The samples' own places are rounded. A jump is in one half only, so it adds nothing here.
    rises = abs(values[..., 31::32] - values[..., ::32]).min(-1)
    low = low[:, None] + width[:, None] * OFFSETS[:, 0]
    width = low * 0 + width[:, None] / PARTS
    misfit = abs(values @ MISFIT).max(-1) - 8 * EPSILON * abs(low) * rises / width
    return Stretches(low, width, size), misfit / size


def _sharpest(at: Callable[[Real], Real], stretches: Stretches, shortest: Real) -> Real:
    """The sample in each stretch at which the function bends most."""
    x = stretches.low[:, None] + stretches.width[:, None] * SAMPLES
    values = at(x)
    xp = namespace(values)
    best = abs(xp.diff(values, 2)).argmax(1) + 1
    points = xp.take_along_axis(xp.asarray(x), best[:, None], 1)[:, 0]
    return xp.where(abs(points) < 4 * shortest, 0.0, points)


def _distinct(cuts: Real, span: Real) -> Real:
    """Sorted, and without NaN or repeats. Under jit, those become inf."""
    plain = frozen(cuts)
    xp = namespace(plain)
    order = xp.argsort(plain)
    plain = plain[order]
    is_new = xp.diff(plain, prepend=-np.inf) > 1e-15 * span + 16 * EPSILON * abs(plain)
    return cuts[order[is_new]] if xp is np else xp.where(is_new, cuts[order], np.inf)
