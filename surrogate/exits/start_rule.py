"""A start as weighted points inside the window, and the mass that is already outside."""

import functools
import math
from typing import NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.exits.chain.kernel import TRACED_CUTS, step_deviation
from surrogate.exits.normal import log_ndtr
from surrogate.exits.quadrature import graded_edges, rule_on
from surrogate.exits.staging import frozen, is_hidden
from surrogate.exits.survey import NO_CUTS
from surrogate.exits.window import Window
from surrogate.processes import Gaussian, Process, is_diffusion

NEVER = -1e200  # log 0, but with finite sums and derivatives
DEVIATIONS = 39  # a Gaussian has no float's worth of mass beyond
SPARE_EDGE = 0.5  # stands for a cut that a Gaussian does not reach


class Rule(NamedTuple):
    points: Real  # the start's shape, and then an axis to sum over
    log_weights: Real
    log_outside: Real  # left and right, and then the start's shape


def start_rule(
    process: Process,
    start: Real | Gaussian,
    window: Window,
    level: int,
    *,
    cuts: Real = NO_CUTS,
    tails: bool = True,
    grading: float = 16.0,
) -> Rule:
    """A rule for a function of the start that is smooth between `cuts`.

    With `tails` it suits a function that only a Gaussian's far tail reaches. Towards an end of
    the window, panels shrink by the factor `grading`.
    """
    xp = namespace(start, window.low, window.high, cuts)
    if not isinstance(start, Gaussian):
        left, right = window.beyond(start)
        gone = (left | right)[..., None]
        points = xp.where(gone, frozen(window.interior), start[..., None])
        return Rule(
            points, xp.where(gone, NEVER, 0.0), xp.where(xp.array([left, right]), 0.0, NEVER)
        )
    reach = DEVIATIONS if tails else 9
    points, logs, outside = zip(
        *(
            _gaussian_rule(
                process, Gaussian(mean, start.variance), window, cuts, level, reach, grading
            )
            for mean in window.images(start.mean)
        ),
        strict=True,
    )
    left, right = functools.reduce(xp.logaddexp, outside)
    outside = xp.array([left + NEVER * window.reflects[0], right + NEVER * window.reflects[1]])
    return Rule(xp.concatenate(points, -1), xp.concatenate(logs, -1), outside)


def _gaussian_rule(
    process: Process,
    start: Gaussian,
    window: Window,
    cuts: Real,
    level: int,
    reach: float,
    grading: float,
) -> Rule:
    xp = namespace(start, window[:2], cuts)
    mean, deviation = start.mean[..., None], spread(start)[..., None]
    low, high = (xp.clip(end, -1e100, 1e100) for end in window[:2])
    z_low, z_high = (xp.clip((end - mean) / deviation, -1e50, 1e50) for end in (low, high))

    first, last = (xp.clip(z, -reach, reach) for z in (z_low, z_high))
    empty, span = first == last, frozen((last - first).max())
    span = 2 * reach if is_traced(span) else span
    cut = ((first > -reach).any(), (last < reach).any())
    # A diffusion's answer can change ever so fast at an end, and a chain's within a few steps.
    layers, panels = is_diffusion(process), span / 10
    if not layers and not is_traced(width := frozen(((last - first) * deviation).max())):
        panels = max(panels, min(width / step_deviation(process, window) / 14, 50))
    left, right = (layers and (is_traced(cut[i]) or bool(cut[i])) for i in (0, 1))
    edges = graded_edges(max(1, math.ceil(panels * 1.6**level)) + level, (left, right), grading)
    # Written so that Gaussians which cover the window share their points exactly.
    low = xp.where(z_low < first, mean + deviation * first, low)
    high = xp.where(z_high > last, mean + deviation * last, high)
    if len(cuts):
        cuts = cuts[:TRACED_CUTS] if is_hidden(cuts) else cuts
        shares = (xp.clip(cuts, -1e100, 1e100) - low) / xp.where(high > low, high - low, 1.0)
        shares = xp.where((shares > 0) & (shares < 1), shares, SPARE_EDGE)
        edges = xp.sort(xp.concatenate([edges + 0 * frozen(shares[..., :1]), shares], -1), -1)
    nodes, weights = rule_on(edges)
    z = first + (last - first) * nodes
    lengths = xp.where(empty, 1.0, last - first) * (weights + 1e-100)
    logs = xp.log(lengths / math.sqrt(2 * math.pi)) - z**2 / 2
    points = xp.where(empty, frozen(window.interior), low + (high - low) * nodes)
    outside = xp.stack([log_ndtr(z_low[..., 0]), log_ndtr(-z_high[..., 0])])
    return Rule(points, xp.where(empty, NEVER, logs), outside)


def distinct_points(rule: Rule) -> tuple[Real, Real]:
    """The points to solve for, and the index of each of the rule's points among them."""
    points, shape = rule.points.ravel(), rule.points.shape
    if points.size == 1 or is_traced(points):
        return points, np.arange(points.size).reshape(shape)
    points, places = np.unique(points, return_inverse=True)
    return points, places.reshape(shape)


def log_sum(logs: Real, axis: int) -> Real:
    if logs.shape[axis] == 1:
        return logs.squeeze(axis)
    xp, top = namespace(logs), frozen(logs.max(axis, keepdims=True))
    return top.squeeze(axis) + xp.log(xp.exp(logs - top).sum(axis))


def spread(start: Gaussian) -> Real:
    """The standard deviation. A variance of 0 becomes one too small to matter."""
    return namespace(start.variance).sqrt(start.variance + 1e-80)
