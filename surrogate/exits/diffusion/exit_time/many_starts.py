"""What many starts or times can share: a few nodes between them, or the errors of an average."""

import math
from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.evaluation import evaluate
from surrogate.exits.diffusion.exit_time.law import diffusion_exit_times
from surrogate.exits.interpolation import MANY_POINTS, interpolated
from surrogate.exits.refinement import (
    UNDERFLOW,
    TimeQuestion,
    allowed_error,
)
from surrogate.exits.staging import assigned
from surrogate.exits.start_rule import NEVER, Rule, log_sum
from surrogate.exits.survey import Survey
from surrogate.exits.window import (
    Window,
)

NODE_LEAST = 4 * UNDERFLOW  # nodes must be smooth some way past the values that matter


def from_points(
    process: Any, points: Real, window: Window, found: Survey, question: TimeQuestion
) -> tuple[Real, bool]:
    """A diffusion's logarithms are smooth in the start, so many starts can share a few nodes."""
    if (
        len(points) <= MANY_POINTS
        or _is_moving(process, points, window, found, question)
        or np.isinf(points).any()
    ):
        return _at_times(process, points, window, found, question)
    is_log = question.least < UNDERFLOW
    question, finals = question._replace(least=min(question.least, NODE_LEAST)), []

    def solve(nodes: Real) -> Real:
        logs, final = _at_times(process, nodes, window, found, question)
        finals.append(final)
        return logs.clip(NEVER if is_log else NODE_LEAST).swapaxes(1, 2)

    def allowed(logs: Real) -> Real:
        top = logs.max(-1, keepdims=True)
        return np.where(top < question.least / 2, np.inf, allowed_error(top, question.tolerance))

    # Towards an end the logarithms are singular, so the panels shrink there.
    steps = (points[-1] - points[0]) / 6 / 3.0 ** np.arange(1, 6)
    cuts = np.r_[found.start_cuts, points[0] + steps, points[-1] - steps]
    return interpolated(solve, points, cuts, allowed).swapaxes(1, 2), all(finals)


def _at_times(
    process: Any, points: Real, window: Window, found: Survey, question: TimeQuestion
) -> tuple[Real, bool]:
    """They are smooth in time too, and the law has one peak, so nothing hides between nodes."""
    times, finals = question.times, []
    if len(times) <= MANY_POINTS or _is_moving(process, points, window, found, question):
        return diffusion_exit_times(process, points, window, found, question)
    floor = NEVER if question.least < NODE_LEAST else question.least - 10

    def solve(nodes: Real) -> Real:
        asked = question._replace(times=nodes)
        logs, final = diffusion_exit_times(process, points, window, found, asked)
        finals.append(final)
        return logs.clip(floor)

    def allowed(logs: Real) -> Real:
        top = logs.max(-1, keepdims=True)
        return np.where(top == floor, np.inf, allowed_error(top, question.tolerance) / 10)

    # The logarithms are singular at time 0, so the panels shrink towards it.
    first = times.min(where=times > 0, initial=np.inf)
    cuts = np.r_[first, times.max() / 6 / 3.0 ** np.arange(1, 20)]
    return interpolated(solve, times, cuts[cuts >= first], allowed), all(finals)


def _is_moving(
    process: Any, points: Real, window: Window, found: Survey, question: TimeQuestion
) -> bool:
    """Whether anything is traced, even in a function's closure."""
    values = [
        evaluate(name, getattr(process, f"{name}_at"), points[:1])
        for name in ("drift", "volatility")
    ]
    return is_traced(values, points, window[:2], found.cuts, question.times)


def weighed(rule: Rule, places: Real, count: int, index: Any, logs: Real) -> Real:
    """For points[index], the sizes of which their errors may be a share.

    For a Gaussian that is the whole average, over the point's weight in it.
    """
    size = places.shape[-1]
    xp, places = namespace(logs, rule), places.reshape(-1, size)
    log_weights = rule.log_weights.reshape(-1, size, 1)
    everywhere = assigned(xp.full((3, count, logs.shape[-1]), NEVER), np.s_[:, index], logs)
    sizes = log_sum(everywhere[:, places] + log_weights, 2)[:, :, None] - log_weights
    least = xp.full(everywhere.shape, np.inf)
    if xp is np:  # a point may be in several Gaussians, or twice in one that is mirrored
        np.minimum.at(least.swapaxes(0, 1), places, np.moveaxis(sizes, 0, 2))
    else:
        least = least.at[:, places].min(sizes)
    return xp.maximum(least[:, index] - math.log(size), logs)
