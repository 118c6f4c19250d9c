"""One try at a step of a diffusion's density, with the errors that decide whether it stands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.galerkin import Terms, solve_step
from surrogate.exits.time_dependent.history import Outflow
from surrogate.exits.time_dependent.problem import JUST_BEFORE, ROUNDING, Problem
from surrogate.exits.time_dependent.snapshot import Mesh, Piecewise, Snapshot

TIME_ALLOWANCE = 3.0  # the last term of a series in time is at least this much over the next
QUIET = 0.05  # errors under the floor stay this far below the level that is dropped as negligible
HOPELESS = 1e300  # the error of a try that gave NaN
INWARD = np.array([1, -1])
SMOOTH_MASS = 1e-5  # rounding moves the solve's own mass by less, and a skipped transient by more


class Plan(NamedTuple):
    """A step to try."""

    mesh: Mesh
    shifts: NDArray  # of each edge, at each stage
    end: float
    slack: float  # the time from the end until the next answer is read
    floor: float  # the share of its peak below which the density needs no relative accuracy


class Trial(NamedTuple):
    """Errors are in units of what the tolerance allows."""

    after: Snapshot
    outflow: Outflow
    space_errors: NDArray  # of each element
    time_error: float
    leaks: NDArray  # the runs lost through each free end, as an error
    peclet: NDArray  # at each end: its element's width over that of the layer that the drift makes
    heights: NDArray  # of the profile on each element, at the end of the step
    floors: NDArray  # the height there under which errors are not relative
    floored: bool  # whether some element was under its floor


def try_step(problem: Problem, before: Snapshot, plan: Plan) -> Trial:
    element, radau, mesh = problem.element, problem.radau, plan.mesh
    duration = plan.end - before.time
    times = before.time + duration * radau.stages
    terms = _terms(problem, before, plan, times)
    masses = node_masses(problem, before, mesh.edges)
    absorbs = ~(mesh.walled & (_out_of_reach(problem, terms) | problem.window.first.reflects))
    series, flux = solve_step(element, radau, terms, masses, duration, absorbs)
    values, widths = series @ element.values, terms.widths[..., 0]
    moved = Mesh(mesh.edges + plan.shifts[-1], mesh.walled)
    rounding = ROUNDING * abs(moved.edges[1:]) / widths[-1]

    if before.kernel is None:
        # Only the shape is taken from the solve. The mass follows from the rates of exit, since
        # rounding would make or destroy some in a step that is far longer than a relaxation.
        totals = (values / terms.diffusivity @ element.weights * widths).sum(1)
        series, values = series / totals[:, None, None], values / totals[:, None, None]
        rates = flux / totals
        leaks, rates = duration * abs(rates @ radau.weights), rates * mesh.walled[:, None]
        logs = -duration * radau.fit_integral @ rates.sum(0)
        logs[0] += before.log_scale
        outflow = Outflow(before.time, plan.end, rates @ radau.fit.T, logs, np.zeros(2))
        glide = _glide(problem, before, terms, series, moved, duration, plan.floor)
        state: tuple = logs.sum(), None, rates[:, -1].sum(), glide
        # A low profile can still hold much of the mass where the noise is small.
        peaks = values.max((1, 2))[:, None]
        floors = plan.floor * np.minimum(peaks, terms.diffusivity @ element.weights / widths)
        mass_error = abs(radau.fit[-1] @ totals) / max(totals.min(), 0.0)
    else:
        levels = before.kernel.end_distances**2 / 2
        leaks = abs(flux[:, -1]) * np.exp(-levels / plan.end) * plan.end**0.5
        rates = flux * times * mesh.walled[:, None]
        logs = np.zeros(radau.count + 1)
        outflow = Outflow(before.time, plan.end, rates @ radau.fit.T, logs, levels)
        state, floors, mass_error = (0.0, before.kernel), 0 * widths, 0.0
        rounding += ROUNDING * levels.max() / times[0]

    # Each error is measured against the profile's size on the flanks of its element.
    pull = (terms.drift - terms.velocity) / terms.diffusivity - 2 * terms.gauge_slope
    flanks = abs(values) @ element.flanks
    heights = flanks[-1].max(1)
    tolerances = problem.tolerance * _damping(terms, pull[-1], heights, plan.slack) + rounding
    allowed = tolerances[:, None] * np.maximum(flanks, QUIET * floors[..., None])
    space_errors = (abs(series[..., -2:]).sum(2) / allowed.min(2)).max(0)
    last_terms = abs(radau.fit[-1] @ values.swapaxes(0, 1)) @ element.flanks
    time_error = (last_terms / allowed.min(0)).max() / TIME_ALLOWANCE
    return Trial(
        Snapshot(plan.end, moved, Piecewise(moved.edges, series[-1]), *state),
        outflow,
        np.fmin(space_errors, HOPELESS),
        np.fmin(np.maximum(time_error, mass_error / max(problem.tolerance, SMOOTH_MASS)), HOPELESS),
        leaks * ~mesh.walled / (plan.floor * problem.tolerance),
        np.array([-pull[-1, 0].max() * widths[-1, 0], pull[-1, -1].min() * widths[-1, -1]]),
        heights,
        QUIET * floors[-1],
        bool((flanks[-1].min(1) < floors[-1]).any()),
    )


def node_masses(problem: Problem, snapshot: Snapshot, edges: NDArray) -> NDArray:
    """The mass of profile/D that each node carries."""
    values = snapshot.profile(problem.element.points(edges))
    return masses_of(problem, values, edges, snapshot.time)


def masses_of(problem: Problem, values: NDArray, edges: NDArray, time: float) -> NDArray:
    """The same, from the profile's `values` at the nodes."""
    density = values / problem.diffusivity(problem.element.points(edges), time * JUST_BEFORE)
    return density * (edges[1:] - edges[:-1])[:, None] * problem.element.weights


def _terms(problem: Problem, before: Snapshot, plan: Plan, times: NDArray) -> Terms:
    element, edges, shifts = problem.element, plan.mesh.edges, plan.shifts
    speeds = problem.radau.derivative[1:, 1:] @ shifts / (plan.end - before.time)
    offsets = (edges - edges[0]) + (shifts - shifts[:, :1])  # these keep digits that x rounds off
    widths, extent = (offsets[:, 1:] - offsets[:, :-1])[..., None], offsets[:, -1:, None]
    x, velocity, t = element.points(edges + shifts), element.points(speeds), times[:, None, None]
    drift = problem.values("drift", x, t * JUST_BEFORE)
    diffusivity = problem.diffusivity(x, t * JUST_BEFORE)
    if before.kernel is None:
        # The gauge is the expected decay, which between walls goes as the inverse square width.
        squeeze = ((edges[-1] - edges[0]) / extent) ** (2 * plan.mesh.walled.all())
        return Terms(widths, velocity, drift, diffusivity, 0.0, -max(before.hazard, 0) * squeeze)
    place = element.points(offsets) / extent
    pace = before.kernel.distance_at(place) / t
    slope = -pace * before.kernel.slope_at(place) / extent
    low, high = speeds[:, :1, None], speeds[:, -1:, None]
    rate = pace**2 / 2 - 1 / (2 * t) - slope * (low + place * (high - low))
    return Terms(widths, velocity, drift, diffusivity, slope, rate)


def _out_of_reach(problem: Problem, terms: Terms) -> NDArray:
    """Feller's test at each end: D vanishes there, and drift × distance / D tends to 1 or more.

    Such an end must pass no flux. Treated as absorbing, it could let runs in.
    """
    diffusivity = terms.diffusivity[-1]
    first, last = diffusivity[0], diffusivity[-1]
    vanishes = np.array([first[0] < first[2] / 2, last[-1] < last[-3] / 2])
    if not vanishes.any():
        return vanishes
    pulls = ((terms.drift - terms.velocity) * terms.widths / terms.diffusivity)[-1, [0, -1]]
    limits = pulls * (problem.element.nodes - [[0], [1]]) @ problem.element.ends
    return vanishes & (limits.diagonal() > 1 - 1e-9)


def _damping(terms: Terms, pull: NDArray, heights: NDArray, slack: float) -> NDArray | float:
    """By how much diffusion shrinks each element's error before an answer can feel it.

    An error carries no mass, so over a length ℓ it fades as (width/ℓ)². This is what lets the
    solver get past a corner, such as a Gaussian start that an end cuts.
    """
    if slack == 0:
        return 1.0
    widths, diffusivity = terms.widths[-1, :, 0], terms.diffusivity[-1].min(1)
    spread = heights @ widths / heights.max() / 10
    length = np.minimum(np.minimum((diffusivity * slack) ** 0.5, spread), 1 / abs(pull).max(1))
    return np.maximum(1.0, (length / widths) ** 2)


def _glide(
    problem: Problem,
    before: Snapshot,
    terms: Terms,
    series: NDArray,
    mesh: Mesh,
    duration: float,
    floor: float,
) -> NDArray:
    """The motion of the free ends for which the profile changes least, as seen from the mesh."""
    if mesh.walled.all():
        return before.glide * 0
    element, edges = problem.element, mesh.edges
    values, slopes = series[-1] @ element.values, series[-1] @ element.slopes / terms.widths[-1]
    change = problem.radau.last_slope @ series.swapaxes(0, 1) @ element.values / duration
    place = (element.points(edges) - edges[0]) / (edges[-1] - edges[0])
    # A least-squares fit of that change in relative terms: by each end's motion, and by a decay.
    effects = np.stack([slopes * (1 - place), slopes * place, values], -1)
    effects *= np.append(~mesh.walled, 1 / (edges[-1] - edges[0]))
    trust = terms.widths[-1] ** 0.5 / (abs(values) + floor * values.max())
    matrix, target = (effects * trust[..., None]).reshape(-1, 3), -(change * trust).ravel()
    if not np.isfinite(matrix).all():
        return before.glide * 0
    used, drifts = (
        (x[-1, [0, -1]] @ element.ends).diagonal() for x in (terms.velocity, terms.drift)
    )
    fitted = used + np.linalg.lstsq(matrix, target)[0][:2]
    # An end that closed in faster than the drift would sweep up what lies before it.
    velocities = INWARD * np.minimum(INWARD * fitted, np.maximum(INWARD * drifts, 0))
    earlier = before.glide[:, 0]
    steady = (earlier != 0) & (velocities == fitted) & (mesh.walled == before.mesh.walled).all()
    accelerations = np.where(steady, (velocities - earlier) / duration, 0.0)
    return np.stack([velocities, accelerations], 1) * ~mesh.walled[:, None]
