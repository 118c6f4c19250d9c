"""A start as weighted points inside the window, and the mass that is already outside."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, real_array, require
from surrogate.exits import normal
from surrogate.exits.quadrature import composite
from surrogate.exits.staging import frozen
from surrogate.exits.window import Window
from surrogate.processes import Gaussian

NEVER = -1e200  # log 0, but with finite sums and derivatives
DEVIATIONS = 39  # a Gaussian has no float's worth of mass beyond


class Rule(NamedTuple):
    points: Real  # the start's shape, and then an axis to sum over
    log_weights: Real
    log_outside: Real  # left and right, and then the start's shape


def checked_start(start: Any, window: Window) -> Real | Gaussian:
    """An array of points, which may lie at an infinite end, or a Gaussian of positive variance."""
    if isinstance(start, Gaussian):
        mean = real_array("the start's mean", start.mean)
        variance = real_array("the start's variance", start.variance, 0)
        mean, variance = namespace(mean, variance).broadcast_arrays(mean, variance)
        if is_traced(variance) or variance.any():
            _check_unreflected(mean, window)
            return Gaussian(mean, variance)
        start = mean
    if isinstance(start, float) and not math.isnan(start):
        points = np.array(start)
    elif any(window.infinite) and not is_traced(start) and _holds_infinity(start):
        points = np.asarray(start, float)
        require(~np.isnan(points), "start must be a real number; got nan")
    else:
        points = real_array("start", start)
    _check_unreflected(points, window)
    return points


def _holds_infinity(start: Any) -> bool:
    array = np.asarray(start)
    return array.dtype.kind == "f" and bool(np.isinf(array).any())


def _check_unreflected(x: Real, window: Window) -> None:
    if any(window.reflects):
        ok = x >= window.low if window.reflects[0] else x <= window.high
        require(
            ok, lambda: f"start must not be behind the reflecting end; got {first_failing(ok, x)}"
        )


def start_rule(start: Real | Gaussian, window: Window, level: int, *, layers: bool) -> Rule:
    """With `layers`, it suits functions that change ever so fast at the window's ends."""
    if not isinstance(start, Gaussian):
        xp = namespace(start, window.low, window.high)
        outside = xp.array(window.beyond(start))
        gone = (outside[0] | outside[1])[..., None]
        points = xp.where(gone, frozen(window.interior), start[..., None])
        return Rule(points, gone * NEVER, ~outside * NEVER)
    if not any(window.reflects):
        return _gaussian_rule(start, window, level, layers)
    # Mass behind a reflecting end is folded back, as a step of a chain is.
    xp = namespace(start, window[:2])
    wall = window.low if window.reflects[0] else window.high
    image = Gaussian(2 * wall - start.mean, start.variance)
    direct, folded = (_gaussian_rule(law, window, level, layers) for law in (start, image))
    outside = xp.logaddexp(direct.log_outside, folded.log_outside)
    return Rule(
        xp.concatenate([direct.points, folded.points], -1),
        xp.concatenate([direct.log_weights, folded.log_weights], -1),
        xp.stack(
            [row * 0 + NEVER if r else row for row, r in zip(outside, window.reflects, strict=True)]
        ),
    )


def _gaussian_rule(start: Gaussian, window: Window, level: int, layers: bool) -> Rule:
    xp = namespace(start, window[:2])
    mean, deviation = start.mean[..., None], spread(start)[..., None]
    low, high = (xp.clip(end, -1e100, 1e100) for end in window[:2])
    z_low, z_high = (xp.clip((end - mean) / deviation, -1e50, 1e50) for end in (low, high))

    first, last = (xp.clip(z, -DEVIATIONS, DEVIATIONS) for z in (z_low, z_high))
    empty, span = first == last, frozen((last - first).max())
    span = 2 * DEVIATIONS if is_traced(span) else span
    cut = ((first > -DEVIATIONS).any(), (last < DEVIATIONS).any())
    left, right = (layers and (is_traced(cut[i]) or bool(cut[i])) for i in (0, 1))
    nodes, weights = composite(max(1, math.ceil(span / 10 * 1.6**level)) + level, (left, right))
    z = first + (last - first) * nodes
    logs = xp.log(xp.where(empty, 1.0, last - first) * weights / math.sqrt(2 * math.pi)) - z**2 / 2
    # Written so that Gaussians which cover the window share their points exactly.
    low = xp.where(z_low < first, mean + deviation * first, low)
    high = xp.where(z_high > last, mean + deviation * last, high)
    points = xp.where(empty, frozen(window.interior), low + (high - low) * nodes)
    outside = xp.stack([log_ndtr(z_low[..., 0]), log_ndtr(-z_high[..., 0])])
    return Rule(points, xp.where(empty, NEVER, logs), outside)


def spread(start: Gaussian) -> Real:
    """The standard deviation. A variance of 0 becomes one too small to matter."""
    return namespace(start.variance).sqrt(start.variance + 1e-80)


def log_ndtr(x: Real) -> Real:
    return normal.log_ndtr(x) if is_traced(x) else scipy.special.log_ndtr(x)
