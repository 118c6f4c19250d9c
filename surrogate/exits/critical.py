"""The start, or the parameter, that gives an exit probability."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import elementwise

from surrogate.backend import Real, is_traced, namespace
from surrogate.bisection import bisect
from surrogate.checks import choice, first_failing, real_array, require
from surrogate.exits.staging import frozen
from surrogate.exits.statistics import exit_probability
from surrogate.exits.window import SIDES, checked_window
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion

Excess = Callable[[Real], Real]  # the probability over its target, less 1
SCAN = np.linspace(0, 1, 65)  # where to look in a bracket whose ends do not lead to a root
NEARLY_SURE = 0.99  # above it, a root is sharpened on the other side
PATIENCE = 10  # steps in which a continuous function's values at a narrow bracket's ends close in
PEAK_STEPS = 25  # each leaves 2/3 of the interval, so the peak's height is found to nine digits


def critical_start(
    process: Process,
    probability: Real,
    window: Any,
    *,
    variance: Real = 0.0,
    bracket: Any = None,
    side: str = "right",
    tolerance: float = 1e-10,
) -> Real:
    """The point, or the mean of a Gaussian of this `variance`, that exits with `probability`.

    It is sought in `bracket`, which by default is the window. If there are several, one is given.

    >>> from surrogate import Diffusion
    >>> f"{critical_start(Diffusion(lambda x: 0.5 * x, 0.7), 0.6665945766, (-2, 2)):.8f}"
    '0.30000000'
    """
    deviation = frozen(real_array("variance", variance, 0)) ** 0.5
    is_point = not np.any(deviation != 0)
    low, high = _first_ends(window)
    if bracket is None:
        finite = namespace(low, high).isfinite(high - low)
        require(finite, "without a finite window, give a bracket to search in")
        bracket = low - 40 * deviation, high + 40 * deviation
    first, last = _checked_bracket(bracket)
    if is_point and not is_diffusion(process):
        # A chain's probability jumps at the window's ends, and beyond them it is 0 or 1.
        xp = namespace(first, last, low, high)
        first, last = (xp.clip(end, low, high) for end in (first, last))
        inward = 1e-15 * (abs(first) + abs(last)) * xp.sign(last - first)
        first, last = first + inward, last - inward

    def chance(start: Real, side: str) -> Real:
        law = start if is_point else Gaussian(start, variance)
        return exit_probability(process, law, window, side=side, tolerance=tolerance)

    return _solve("start", chance, probability, side, (first, last), tolerance)


def critical_parameter(
    family: Callable[[Real], Process],
    probability: Real,
    start: Real | Gaussian,
    window: Any,
    *,
    bracket: Any,
    side: str = "right",
    tolerance: float = 1e-10,
) -> Real:
    """A value in `bracket` at which the process family(value) exits with `probability`.

    >>> from surrogate import Diffusion
    >>> tilted = lambda h: Diffusion(lambda x: 0.5 * x + h, 0.7)
    >>> f"{critical_parameter(tilted, 0.5, 0.0, (-2, 1), bracket=(-1, 1)):.6f}"
    '-0.041076'
    """
    require(callable(family), f"family must be a function that builds a process; got {family!r}")

    def chance(value: Real, side: str) -> Real:
        single = np.ndim(value) == 0 and np.ndim(probability) == 0
        require(single, "probability and the bracket's ends must be single numbers")
        result = exit_probability(family(value), start, window, side=side, tolerance=tolerance)
        require(np.ndim(result) == 0, "start must be one point or one Gaussian")
        return result

    return _solve("parameter", chance, probability, side, _checked_bracket(bracket), tolerance)


def _first_ends(window: Any) -> tuple[Real, Real]:
    """The window's ends at time 0."""
    if window is None:
        return -np.inf, np.inf
    if isinstance(window, tuple | list):
        window = [end(0.0) if callable(end) else end for end in window]
    return frozen(checked_window(window, None)[:2])


def _checked_bracket(bracket: Any) -> tuple[Real, Real]:
    is_pair = hasattr(bracket, "__len__") and len(bracket) == 2
    require(is_pair, lambda: f"bracket must be two numbers; got {bracket!r}")
    return real_array("bracket", frozen(bracket[0])), real_array("bracket", frozen(bracket[1]))


@float64
def _solve(
    name: str,
    chance: Callable[[Real, str], Real],
    probability: Real,
    side: str,
    bracket: tuple[Real, Real],
    tolerance: float,
) -> Real:
    target = real_array("probability", probability, 0, 1, strict=True)
    side = choice("side", side, SIDES)
    enough = max(1e-6, 100 * tolerance)  # a root that misses by more is a jump

    def excess(x: Real) -> Real:
        return chance(x, side) / target - 1

    def other_side(x: Real) -> Real:
        """The same root if every run leaves, with more digits when the target is near 1."""
        return 1 - chance(x, SIDES[side == "left"]) / (1 - target)

    at_first_end = excess(bracket[0])
    if is_traced(frozen(at_first_end)):  # under jit or vmap, no value can steer a search
        flips = not is_traced(target) and np.all(target > 0.5)
        root = bisect(other_side if flips else excess, bracket)
        return root * require(abs(frozen(excess(frozen(root)))) < enough, "the probability jumps")

    low, high, _ = np.broadcast_arrays(*bracket, frozen(at_first_end))
    root, miss = _plain_root(excess, low, high, tolerance)
    if not np.all(miss < enough):
        grid = np.multiply.outer(1 - SCAN, low) + np.multiply.outer(SCAN, high)
        values = np.array([frozen(excess(points[()])) for points in grid])
        for cell in _likely_cells(excess, grid, values):
            other, its_miss = _plain_root(excess, *cell, tolerance)
            root, miss = np.where(its_miss < miss, other, root), np.fmin(miss, its_miss)
            if np.all(ok := miss < enough):
                break
        else:
            wanted, jump = first_failing(ok, frozen(target)), first_failing(ok, root)
            least, most = (
                first_failing(ok, (f(values, 0) + 1) * frozen(target)) for f in (np.min, np.max)
            )
            raise ValueError(
                f"no {name} in the bracket ({first_failing(ok, low)}, {first_failing(ok, high)}) "
                f"was found to give P({side}) = {wanted}: "
                + (
                    f"the probability jumps over it at {jump}"
                    if np.isfinite(miss[~ok][0])
                    else f"at {len(SCAN)} values there it lies between {least} and {most}"
                )
            )

    flips = frozen(target) > NEARLY_SURE
    if not np.any(flips):
        return _with_derivative(excess, root[()], at_first_end)
    sharper, its_miss = _plain_root(other_side, low, high, tolerance)
    flips = flips & (its_miss < enough) & (abs(frozen(excess(sharper[()]))) < 100 * tolerance)

    def either(x: Real) -> Real:
        values = other_side(x), excess(x)
        return namespace(values).where(flips, *values)

    return _with_derivative(either, np.asarray(np.where(flips, sharper, root))[()], at_first_end)


def _plain_root(excess: Excess, low: Real, high: Real, tolerance: float) -> tuple[Real, Real]:
    """Where the sign changes, and by how much that misses. Without a change, the miss is inf."""
    points = np.array(low)

    def among_unfinished(x: Real, index: Real) -> Real:
        points.flat[index] = x
        return np.ravel(frozen(excess(points[()])))[index]

    spreads = []

    def stop_at_jumps(state: Any) -> None:
        """A jump at 0 would be followed through a thousand halvings, down to the least float."""
        spreads.append(abs(state.f_bracket[1] - state.f_bracket[0]))
        is_narrow = abs(state.bracket[1] - state.bracket[0]) < 1e-16 * np.minimum(last - first, 1)
        is_jump = is_narrow & (spreads[-1] > spreads[-PATIENCE:][0] / 2) & (len(spreads) > PATIENCE)
        if np.all(is_jump | (state.status <= 0)):
            raise StopIteration

    first, last = np.minimum(low, high).ravel(), np.maximum(low, high).ravel()
    found = elementwise.find_root(
        among_unfinished,
        (first, last),
        args=(np.arange(points.size),),
        tolerances={"fatol": tolerance / 100},
        callback=stop_at_jumps,
    )
    root, miss = (x.reshape(low.shape) for x in (found.x, abs(found.f_x)))
    return np.where(np.isnan(miss), low, root), np.where(np.isnan(miss), np.inf, miss)


def _likely_cells(excess: Excess, grid: Real, values: Real) -> Iterator[tuple[Real, Real]]:
    """Brackets within a grid, along its first axis, on which `excess` has these values."""

    def at(index: Real) -> Real:
        return np.take_along_axis(grid, np.clip(index, 0, len(grid) - 1)[None], 0)[0, ...]

    # The gentlest changes of sign are the least likely to be jumps.
    crosses = np.sign(values[1:]) != np.sign(values[:-1])
    order = np.argsort(np.where(crosses, abs(np.diff(values, axis=0)), np.inf), axis=0)
    for index in order[: crosses.sum(0).max()]:
        yield at(index), at(index + 1)

    # A peak may cross the target and come back between two points of the grid.
    nearest = abs(values).argmin(0)
    left, right, sign = at(nearest - 1), at(nearest + 1), np.sign(values[0])
    for _ in range(PEAK_STEPS):
        first, second = (2 * left + right) / 3, (left + 2 * right) / 3
        is_nearer = sign * frozen(excess(first[()])) < sign * frozen(excess(second[()]))
        left, right = np.where(is_nearer, left, first), np.where(is_nearer, second, right)
    yield at(nearest - 1), left


def _with_derivative(excess: Excess, root: Real, value: Real) -> Real:
    """The root, differentiated implicitly as often as `value` is being differentiated."""
    if not is_traced(value):
        return root
    import jax

    slope = frozen(jax.jvp(excess, (root,), (np.ones_like(root),))[1])
    while is_traced(value):  # each of Newton's steps makes one more derivative right
        miss = excess(root)
        root, value = root - (miss - frozen(miss)) / slope, value.primal
    return root
