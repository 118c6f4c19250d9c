"""The plan under jit: NumPy makes it while the compiled code runs, and pads it to fixed shapes."""

import functools

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import Coefficients
from surrogate.exits.diffusion.exit_time.contours import Contours
from surrogate.exits.diffusion.exit_time.passage import Approach
from surrogate.exits.diffusion.exit_time.plan import Group, plan
from surrogate.exits.diffusion.exit_time.saddles import Accuracy

GROUPS, CONTOURS = 6, 10


def padded_plan(
    coarse: Approach, starts: Real, times: Real, depths: Real, accuracy: Accuracy, reflects: bool
) -> tuple[Group, Real]:
    """The groups of `plan` along a first axis, and whether they all fit."""
    import jax

    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _empty(len(starts), len(times))]
    fill = functools.partial(_filled, accuracy=accuracy, reflects=reflects)
    arrays = coarse.edges, *coarse.found, starts, times, depths
    contours, reach, fastest, which, fits = jax.pure_callback(
        fill, shapes, *arrays, vmap_method="sequential"
    )
    return Group(Contours(*contours), reach, fastest, which), fits


def _empty(starts: int, times: int) -> list[NDArray]:
    contours, which = np.ones((3, GROUPS, CONTOURS)), np.full((GROUPS, starts, times), -1, np.int32)
    return [contours, np.ones(GROUPS), np.ones(GROUPS), which, np.array(False)]


def _filled(*arrays: Real, accuracy: Accuracy, reflects: bool) -> list[NDArray]:
    edges, width, tilt, mass, starts, times, depths = map(np.asarray, arrays)
    contours, reach, fastest, which, _ = unfilled = _empty(len(starts), len(times))
    if np.isnan(depths).any() or np.isnan(times).any():
        return unfilled
    coarse = Approach(edges, Coefficients(width, tilt, mass), None)
    try:
        with np.errstate(all="ignore"):
            groups = plan(coarse, starts, times, depths, True, accuracy, reflects)
    except ValueError:  # compiled code cannot raise
        return unfilled
    if len(groups) > GROUPS or any(len(group.contours.vertex) > CONTOURS for group in groups):
        return unfilled
    for index, group in enumerate(groups):
        contours[:, index] = [np.resize(field, CONTOURS) for field in group.contours]
        reach[index], fastest[index], which[index] = group[1:]
    return [contours, reach, fastest, which, np.array(True)]
