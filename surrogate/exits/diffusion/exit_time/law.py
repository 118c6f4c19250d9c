"""The law of the exit time from many points at once, one side after the other."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real, namespace
from surrogate.checks import require
from surrogate.exits.diffusion.compartments import Compartment, compartments, in_order
from surrogate.exits.diffusion.exit_time.contours import Contours, Inverse, Transforms, inverted
from surrogate.exits.diffusion.exit_time.padded_plan import padded_plan
from surrogate.exits.diffusion.exit_time.passage import Approach, Resolution, passage_transforms
from surrogate.exits.diffusion.exit_time.pieces import TOO_FAR, by_pieces
from surrogate.exits.diffusion.exit_time.plan import MARGIN, Group, plan
from surrogate.exits.diffusion.exit_time.saddles import Accuracy
from surrogate.exits.diffusion.mesh import Demand, Mesh, build_mesh
from surrogate.exits.diffusion.scale_function import at_edges
from surrogate.exits.refinement import UNDERFLOW, TimeQuestion, allowed_error
from surrogate.exits.staging import assigned, frozen, is_hidden
from surrogate.exits.start_rule import NEVER
from surrogate.exits.survey import NO_CUTS, Survey
from surrogate.exits.window import Window

EFFORTS = (1.0, 1.5)
BAND = 4.0  # the ratio of the times whose pieces are found together
TRACED_PANELS, TRACED_NODES, TRACED_EFFORT = 768, 96, 1.2

# From the indices of points and the logarithms of their laws, what their errors are a share of.
Weighing = Callable[[Any, Real], Real]


def diffusion_exit_times(
    process: Any,
    points: Real,
    window: Window,
    found: Survey,
    question: TimeQuestion,
    weigh: Weighing | None = None,
) -> tuple[Real, bool]:
    """The logarithms of the fields of `ExitTimeDistribution`, by point and time. And if final."""
    parts = compartments(process, points, window, found)
    solved = [
        _in_compartment(
            part, points[index], question, functools.partial(weigh, index) if weigh else None
        )
        for index, part in parts
    ]
    return in_order([logs for logs, _ in solved], parts, axis=1), all(final for _, final in solved)


def _in_compartment(
    part: Compartment, points: Real, question: TimeQuestion, weigh: Callable[[Real], Real] | None
) -> tuple[Real, bool]:
    nothing = np.full((len(points), len(question.times)), NEVER)
    if not part.exits:
        return np.array([nothing, nothing, 0 * nothing, nothing, nothing]), True
    mesh = build_mesh(part, points, question.level, question.tolerance / 10)
    totals = at_edges(mesh.coefficients, reflects=part.window.reflects, order=0)[:, mesh.places]
    laws = [
        Side(part, points, side, question, mesh, totals[side]).law(weigh)
        if side in part.exits
        else _before_any_exit(totals[side], len(question.times))
        for side in (0, 1)
    ]
    xp, (densities, gone, to_come) = namespace(laws), zip(*laws, strict=True)
    return xp.array([*gone, xp.logaddexp(*to_come), *densities]), mesh.final


def _before_any_exit(log_total: Real, count: int) -> Real:
    xp, after = namespace(log_total), log_total[:, None] + np.zeros(count)
    return xp.array([xp.full(after.shape, NEVER), xp.full(after.shape, NEVER), after])


class Side(NamedTuple):
    """The exit on one side. Its laws are logarithms with the rows of an `Inverse`."""

    part: Compartment
    points: Real
    side: int
    question: TimeQuestion
    mesh: Mesh  # which resolves the coefficients, and no more
    log_total: Real

    def law(self, weigh: Callable[[Real], Real] | None) -> Real:
        """Ever dearer methods are tried, each on the starts and times that are still inaccurate."""
        if is_hidden(self.log_total, self.question.times):
            found = self._under_jit()
            failed = self._failures(found, weigh)
            return self._cleaned(found) * require(~failed, "a time is too far in the tail for jit")

        found = self._unsolved()
        failed = np.ones(found.values.shape[1:], bool)
        if weigh is not None:  # in an average, the points that are deep in their tails seldom count
            shallow = np.maximum(self._least, frozen(self.log_total) - 1)
            found = self._as_a_whole(found, failed, self._accuracy(), shallow)
            failed = self._failures(found, weigh)
        for method, effort in itertools.product([self._as_a_whole, self._by_pieces], EFFORTS):
            found = method(found, failed, self._accuracy(effort), self._least)
            if not (failed := self._failures(found, weigh)).any():
                return self._cleaned(found)
        raise ValueError(TOO_FAR.format(frozen(self.question.times)[failed.any(0)][0]))

    def _cleaned(self, found: Inverse) -> Real:
        """Without the values that are mere noise, or that only a remote end's cut has let in."""
        values, errors = frozen(found)
        is_leak = self.mesh.remote[self.side] & (values[1] < self._least[:, None])
        is_noise = ~(errors < values - 1) & (errors > NEVER / 2)
        is_noise = is_noise | (is_leak & (np.arange(3) < 2)[:, None, None])
        return namespace(found).where(is_noise, NEVER, found.values)

    @property
    def _reflects(self) -> bool:
        """Whether the other end does."""
        return self.part.window.reflects[1 - self.side]

    @property
    def _least(self) -> Real:
        """For each point, the logarithm below which a value counts as 0."""
        xp, total = namespace(frozen(self.log_total)), frozen(self.log_total)
        least = xp.full(total.shape, self.question.least)
        # What reaches the cut that stands for a remote end is no more than an error of the mesh.
        negligible = xp.maximum(total + math.log(1e-4 * self.question.tolerance), UNDERFLOW)
        return xp.where(self.mesh.remote[self.side], negligible, least)

    def _accuracy(self, effort: float = 1.0) -> Accuracy:
        return Accuracy(-math.log(self.question.tolerance), effort)

    def _approach(self, points: Real, demand: Demand, guess: Real = NO_CUTS) -> Approach:
        level, tolerance = self.question.level, min(self.question.tolerance / 10, 1e-6)
        mesh = build_mesh(self.part, points, level, tolerance, demand, TRACED_PANELS, guess)
        return Approach.to(self.side, mesh)

    def _first_edges(self, resolution: Resolution) -> Real:
        """None under jit, or where the coarse mesh may have slivers, which must stay whole."""
        if not self.mesh.final or is_hidden(resolution):
            return NO_CUTS
        return resolution.even_cuts(frozen(Approach.to(self.side, self.mesh)))

    def _plan_arguments(self, least: Real) -> tuple[Approach, Real, Real, Real]:
        """The coarse mesh, the starts on it, the times, and how far each start's law may fall."""
        coarse = frozen(Approach.to(self.side, self.mesh))
        depths = frozen(self.log_total) - least
        depths = namespace(depths).where(depths > -NEVER / 4, np.inf, depths)
        return coarse, coarse.edges[coarse.places], frozen(self.question.times), depths

    def _unsolved(self) -> Inverse:
        values = _before_any_exit(self.log_total, len(self.question.times))
        return Inverse(values, np.full(values.shape, NEVER))

    def _inverted(
        self, contours: Contours, count: int, resolution: Resolution, rows: Real, *entries: Real
    ) -> Inverse:
        """From points[rows]. The `entries` are indices into those, contours, and times."""
        approach = self._approach(self.points[rows], resolution, self._first_edges(resolution))
        s = contours.nodes(count)[0]
        ratios, logs = passage_transforms(approach, s, resolution, reflects=self._reflects)
        totals, places = self.log_total[rows], approach.places

        def transforms(law: Real, which: Real) -> Transforms:
            edge = places[law]
            return Transforms(ratios[edge - 1, which], logs[edge - 1, which], totals[law], edge)

        return inverted(contours, count, transforms, *entries)

    def _as_a_whole(
        self, found: Inverse, wanted: NDArray, accuracy: Accuracy, least: Real
    ) -> Inverse:
        coarse, starts, times, depths = self._plan_arguments(least)
        groups = plan(coarse, starts, times, depths, wanted, accuracy, self._reflects)
        points, moments = np.nonzero(wanted & (times > 0))  # those that the plan skips are tiny
        found.errors[:, points, moments] = least[points] - MARGIN / 2 - np.log1p(times[moments])
        for contours, reach, fastest, which in groups:
            (rows,) = np.nonzero((which >= 0).any(1))
            laws, moments = np.nonzero(which[rows] >= 0)
            entries = laws, which[rows[laws], moments], self.question.times[moments]
            count = math.ceil(contours.length.max() / accuracy.step)
            resolution = Resolution(reach, fastest, self.side)
            new = self._inverted(contours, count, resolution, rows, *entries)
            found = _replaced(found, rows[laws], moments, new)
        return found

    def _by_pieces(
        self, found: Inverse, wanted: NDArray, accuracy: Accuracy, least: Real
    ) -> Inverse:
        coarse, starts, times, _ = self._plan_arguments(least)
        bands = np.floor(np.log(times.max() / times) / np.log(BAND))
        for band in np.unique(bands[wanted.any(0)]):
            points, moments = np.nonzero(wanted & (bands == band))
            rows, laws = np.unique(points, return_inverse=True)
            new = by_pieces(
                functools.partial(self._approach, self.points[rows]),
                coarse,
                self.side,
                starts[rows],
                laws,
                self.question.times[moments],
                least[rows].min(),
                accuracy,
                self._reflects,
            )
            found = _replaced(found, points, moments, new)
        return found

    def _failures(self, found: Inverse, weigh: Callable[[Real], Real] | None) -> Real:
        """For each point and time, whether an error is too large."""
        values, errors = frozen(found)
        xp = namespace(values, errors)
        sizes = xp.where(errors < values, values, NEVER)
        sizes = weigh(sizes) if weigh else sizes
        allowed = sizes + xp.log(allowed_error(values, self.question.tolerance))
        per_time = xp.log1p(frozen(self.question.times)) * (np.arange(3) == 0)[:, None, None]
        return ~(errors <= xp.maximum(allowed, self._least[:, None] - per_time)).all(0)

    def _under_jit(self) -> Inverse:
        """As `_as_a_whole`, but every group is tried on every start and time."""
        import jax
        import jax.numpy as jnp

        rows, count = np.arange(len(self.points)), len(self.question.times)
        laws, times = jnp.repeat(rows, count), jnp.tile(self.question.times, len(rows))

        def with_group(found: Inverse, group: Group) -> Inverse:
            which = group.which.ravel()
            # The unused entries copy one that is used, so that no gradient is NaN.
            used = jnp.where(which >= 0, jnp.arange(len(which)), which.argmax())
            resolution = Resolution(group.reach, group.fastest, self.side)
            entries = laws[used], which[used], times[used]
            new = self._inverted(group.contours, TRACED_NODES, resolution, rows, *entries)
            return jax.tree.map(
                lambda a, b: jnp.where(group.which >= 0, a.reshape(b.shape), b), new, found
            )

        @jax.checkpoint
        def step(found: Inverse, group: Group) -> tuple[Inverse, None]:
            return jax.lax.cond(
                (group.which >= 0).any(), with_group, lambda same, _: same, found, group
            ), None

        arguments = self._plan_arguments(self._least)
        groups, fits = padded_plan(*arguments, self._accuracy(TRACED_EFFORT), self._reflects)
        found = jax.lax.scan(step, Inverse(*map(jnp.asarray, self._unsolved())), groups)[0]
        return found._replace(errors=jnp.where(fits, found.errors, np.nan))


def _replaced(old: Inverse, points: NDArray, moments: NDArray, new: Inverse) -> Inverse:
    index = slice(None), points, moments
    return Inverse(
        assigned(old.values, index, new.values), assigned(old.errors, index, frozen(new.errors))
    )
