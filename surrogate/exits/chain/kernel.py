"""A Gaussian chain on quadrature nodes (Nyström's method)."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.evaluation import evaluate
from surrogate.exits.normal import ndtr
from surrogate.exits.quadrature import NODES, ORDER, rule_on
from surrogate.exits.staging import frozen
from surrogate.exits.survey import cuts_within
from surrogate.exits.window import Window

MOST_NODES = 4000
MOST_STEPS = 100_000
TRACED_PANELS = (12, 16)
TRACED_CUTS = 4
# Every step up to 4096 is looked at, and then pairs of steps ever further apart.
TIMES = np.r_[np.arange(4097.0), (np.ceil(1.5 ** np.arange(21, 60))[:, None] + [0, 1]).ravel()]


class Grid(NamedTuple):
    low: Real
    high: Real
    nodes: Real
    weights: Real
    rows: Real  # the nodes, and then the starts
    means: Real  # of a move from each row
    move_probability: Real

    def window(self, reflects: tuple[bool, bool]) -> Window:
        return Window(self.low, self.high, reflects, (False, False))


def build_grid(process: Any, points: Real, window: Window, cuts: Real, level: int) -> Grid:
    """Gauss nodes on panels that end at the survey's `cuts`, and at most 8 deviations wide."""
    xp = namespace(points, window[:2])
    require(~xp.isinf(frozen(points)), "a chain's start must be finite; got inf")
    low, high = window[:2]
    if any(window.infinite):
        noise = variances(process, points, np.array([0.0, TIMES[-1]])).max() ** 0.5
        reach = frozen(noise) * 16 * 1.6**level
        low = frozen(points.min()) - reach if window.infinite[0] else low
        high = frozen(points.max()) + reach if window.infinite[1] else high
    nodes, weights = rule_on(_edges(process, low, high, cuts, level, any(window.infinite)))
    rows = namespace(nodes, points).concatenate([nodes, points])
    means = evaluate("mean", process.mean_at, rows)
    ok = namespace(means).isfinite(frozen(means))
    means = means * require(
        ok, lambda: f"the mean is not finite at {first_failing(ok, frozen(rows))}"
    )
    return Grid(low, high, nodes, weights, rows, means, process.move_probability)


def _edges(process: Any, low: Real, high: Real, cuts: Real, level: int, infinite: bool) -> Real:
    cuts = cuts_within(cuts, low, high, high)
    xp = namespace(low, high, cuts)
    cuts = xp.sort(cuts)
    bounds = xp.concatenate([xp.array([low]), cuts, xp.array([high])])
    fixed = frozen(bounds)
    sample = fixed[:-1, None] + (fixed[1:] - fixed[:-1])[:, None] * NODES
    noise = frozen(variances(process, sample.ravel(), np.array([0.0, 1.0, TIMES[-1]]))) ** 0.5
    means = frozen(evaluate("mean", process.mean_at, sample))
    if is_traced(noise, means):
        xp = namespace(noise, means)
        even = low + (high - low) * np.linspace(0, 1, TRACED_PANELS[level] + 1)
        fits = xp.all(cuts[TRACED_CUTS:] == high) & ~xp.isnan(cuts).any()
        return xp.sort(xp.append(even, cuts[:TRACED_CUTS])) * require(fits, "too many features")

    # A map that stretches makes the answer vary faster than the kernel does.
    slopes = np.nan_to_num(np.median(abs(np.diff(means) / np.diff(sample)), 1))
    deviations = np.diff(fixed) / noise.min() * np.maximum(1.0, slopes / 1.5)
    panels = np.ceil(deviations / 8 * (1.08 if infinite else 1.25) ** level) + level
    require(
        panels.sum() * ORDER <= MOST_NODES,
        f"the tolerance needs over {MOST_NODES} nodes on ({fixed[0]:.6g}, {fixed[-1]:.6g}), where "
        f"a step's deviation can be as small as {noise.min():.3g}"
        + (f" and the functions have {len(cuts)} jumps, kinks or spikes" if len(cuts) else "")
        + ": narrow the window. With an infinite end, the answer may be 0 or infinite",
    )
    piece = np.repeat(np.arange(len(panels)), panels.astype(int))
    share = (np.arange(len(piece)) - (panels.cumsum() - panels)[piece]) / panels[piece]
    return xp.append(bounds[piece] + (bounds[piece + 1] - bounds[piece]) * share, high)


def checked_steps(times: Real) -> Real:
    require(not is_traced(times), "a chain's times are steps, and cannot be traced")
    ok = (times == np.round(times)) & (times <= MOST_STEPS)
    require(
        ok,
        lambda: (
            f"a chain's times must be whole numbers up to {MOST_STEPS}; "
            f"got {first_failing(ok, times)}"
        ),
    )
    return times.astype(int)


def variances(process: Any, x: Real, times: Real) -> Real:
    """A row for each time."""
    x, t = x[None], times[:, None]
    values = evaluate("variance", process.variance_at, x, t)
    ok = (frozen(values) > 0) & (frozen(values) < np.inf)
    return values * require(
        ok,
        lambda: (
            "the variance must be positive and finite inside the window; it is "
            f"{first_failing(ok, frozen(values))} at {first_failing(ok, frozen(x))}, "
            f"time {first_failing(ok, t)}"
        ),
    )


def step_deviation(process: Any, window: Window) -> float:
    """Of a move inside the window, early or late. It is infinite where jit hides it."""
    middle = frozen(window.interior) + np.zeros(1)
    variance = frozen(variances(process, middle, np.array([0.0, TIMES[-1]])))
    return math.inf if is_traced(variance) else math.sqrt(variance.min())


def settling_time(process: Any, grid: Grid, tolerance: float) -> Real:
    """The step from which the variance no longer depends on time. It may be huge."""
    if not callable(process.variance) and not hasattr(process, "decay"):
        return 0
    sample = frozen(grid.low + (grid.high - grid.low) * NODES)
    table = frozen(variances(process, sample, TIMES))
    moving = (abs(table / table[-1] - 1) > tolerance / 30).any(1)
    return (moving * np.r_[TIMES[1:], TIMES[-1]]).max()


def square_gaps(xp: Any, grid: Grid, y: Real, reflects: tuple[bool, bool]) -> Real:
    """From each row's mean, and its mirror image, to each y."""
    return (y - xp.array(_images(grid, reflects))[..., None]) ** 2


def densities(xp: Any, gaps: Real, variance: Real) -> Real:
    """Of a move from each row, across its `square_gaps`."""
    logs = gaps * (-0.5 / variance[:, None])
    logs -= 0.5 * xp.log(2 * math.pi * variance[:, None])
    if xp is not np:
        return xp.exp(logs).sum(0)
    if logs.min(initial=0) > -690:
        values = np.exp(logs, out=logs)
    else:  # subnormals are slow
        values = np.exp(logs, out=np.zeros(logs.shape), where=logs > -690)
    return values[0] if len(values) == 1 else values.sum(0)


def check_cost(grid: Grid, kernels: float, products: int = 0) -> None:
    """Refuse a solve of over a minute, and announce one of some seconds."""
    seconds = len(grid.rows) * len(grid.nodes) * (7e-9 * kernels + 3e-10 * products)
    cost = f"a solve on {len(grid.nodes)} nodes takes about {seconds:.0f} s"
    remedy = "narrow the window, give fewer starts or times, or raise the tolerance"
    require(seconds < 60, f"{cost}: {remedy}")
    if seconds > 1.5:
        logging.getLogger(__name__).warning(cost)


def masses(xp: Any, grid: Grid, variance: Real, y: Real, reflects: tuple[bool, bool]) -> Real:
    """The chance that a move from each row ends between the low end and each y."""
    deviation = variance[:, None] ** 0.5
    return sum(
        ndtr((y - mean[:, None]) / deviation) - ndtr((grid.low - mean[:, None]) / deviation)
        for mean in _images(grid, reflects)
    )


def exits(xp: Any, grid: Grid, variance: Real, reflects: tuple[bool, bool]) -> Real:
    """The chances that a move from each row leaves by the left and by the right, as columns."""
    gaps = xp.array([[grid.low - mean, mean - grid.high] for mean in _images(grid, reflects)])
    return ndtr(gaps / variance**0.5).sum(0).T * ~np.array(reflects)


def _images(grid: Grid, reflects: tuple[bool, bool]) -> list[Real]:
    return grid.window(reflects).images(grid.means)
