"""Following a diffusion's density through time, in steps and elements that suit the tolerance."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.time_dependent import meshing, motion, opening
from surrogate.exits.time_dependent.history import Outflow
from surrogate.exits.time_dependent.landmarks import Landmarks
from surrogate.exits.time_dependent.problem import SAME_TIME, Problem
from surrogate.exits.time_dependent.snapshot import Mesh, Snapshot
from surrogate.exits.time_dependent.start import Start
from surrogate.exits.time_dependent.step import QUIET, Plan, Trial, try_step

MOST_ELEMENTS = 400
MOST_WORK = 100_000  # elements solved, over all tries; this is about half a minute
WORK_OF_A_TRY = 4  # what a try costs besides its elements
MOST_GROWTH = 5.0  # from one step to the next
KERNEL_RANGE = 1e30  # of the profile; beyond it, the heat kernel no longer describes the density


class March:
    """Iterate over it for the outflow of each step; `now` is then the state after that step.

    Answers will be read at the sorted `readings`. With `stopping`, a step ends at each of them.
    Without any readings, it goes on for as long as it is iterated.
    """

    def __init__(
        self, problem: Problem, start: Start, readings: NDArray, *, stopping: bool
    ) -> None:
        self.problem, self.start = problem, start
        self.readings, self.stopping = np.append(readings, np.inf), stopping
        self.horizon = readings[-1] if len(readings) else math.inf
        self.landmarks = Landmarks(problem, self.horizon)
        self.work = -20 * len(readings) * stopping  # steps that end on readings are asked for
        self.log_floor = -math.inf  # chances below this may have lost their relative accuracy
        self.floored = False  # whether the last step had a part under the floor
        self.duration = self.ideal = 0.0  # of the next step, and what the last should have had
        self.kernel_end = math.inf  # the time at which the heat kernel's gauge is dropped
        self.now: Snapshot

    def __iter__(self) -> Iterator[Outflow]:
        problem, start = self.problem, self.start
        most = 1 / problem.tolerance  # with such a floor, nothing that is left can be trusted
        if not start.variance:
            variance = opening.blur(problem, start.mean, self.readings[0], self.landmarks)
            start = start._replace(variance=variance)
        if start.variance:
            self.now = opening.from_a_gaussian(problem, start)
            # The first try lets the runs spread over a tenth of the narrowest element.
            edges = self.now.mesh.edges
            self.duration = (0.1 * np.diff(edges).min() / opening.noise_at(problem, edges[1])) ** 2
        else:
            yield self._accept(self._first_step())
        while self.now.time * (1 + SAME_TIME) < self.horizon and self.floor < most:
            yield self._accept(self._next_step())

    @property
    def floor(self) -> float:
        """As runs leave, what was once dropped becomes a larger share of those that stay."""
        if not self.floored:
            return self.problem.floor
        return max(self.problem.floor, np.exp(self.log_floor - self.now.log_scale))

    def _first_step(self) -> Trial:
        """From a point. Where it fails, the heat kernel is tried on a smaller neighbourhood."""
        problem, start, first = self.problem, self.start.mean, self.readings[0]
        radius = 0.9 * abs(self.landmarks.pins - start).min(initial=np.inf)
        if self.stopping or all(problem.window.first.infinite):
            reach = opening.noise_at(problem, start) * math.sqrt(2 * (problem.depth + 10) * first)
            radius = min(radius, reach)
        while True:
            around = opening.neighbourhood(problem, start, radius)
            self.kernel_end = min(
                around.lifetime(problem), first if self.stopping else self.horizon
            )
            self.duration = around.longest_step(problem)
            for _ in range(4):
                end = self._end_of_step(0.0, around.mesh)
                if trial := self._from_a_point(around, end):
                    return trial
                self.duration = end / 2.5
            radius = abs(around.mesh.edges - start).max() / 4

    def _from_a_point(self, around: opening.Neighbourhood, end: float) -> Trial | None:
        """None means that the step is too long."""
        ends = motion.mesh_ends(self.problem, around.mesh, np.zeros((2, 2)), 0.0, end)
        if not (ends[1] - ends[0] > motion.LEAST_SQUEEZE * np.diff(around.mesh.edges)).all():
            return None
        before = opening.from_a_point(self.problem, around, ends, end)
        layers = around.layer_speeds(self.problem) * end
        mesh = meshing.layered(around.mesh, layers, self.problem.tolerance)
        for _ in range(5):
            trial = self._try(before, *motion.growing(self.problem, mesh, layers, ends), end)
            if trial.time_error > max(1, trial.space_errors.max()) or trial.leaks.max() > 1:
                break
            if trial.space_errors.max() <= 1:
                return trial
            mesh = meshing.split(mesh, trial.space_errors)
        return None

    def _next_step(self) -> Trial:
        """Try, and mend what the try shows, until one stands."""
        problem, time, mesh = self.problem, self.now.time, self.now.mesh
        while True:
            end = self._end_of_step(time, mesh)
            pins = self.landmarks.pins_within(mesh.edges)
            mesh = meshing.pinned(mesh, pins)
            shifts = motion.shifts(problem, self.now._replace(mesh=mesh), pins, end)
            passing = motion.passes_a_wall(problem, mesh, shifts, time, end)
            if passing.any() or motion.crushes(mesh, shifts):
                gaps = abs(problem.window.ends_at(time) - mesh.edges[[0, -1]])
                near = gaps < (mesh.edges[-1] - mesh.edges[0]) / 8
                mesh, self.duration = self._widened(mesh, passing & near), (end - time) * 0.6
                continue
            trial = self._try(self.now, mesh, shifts, end)
            if max(trial.space_errors.max(), trial.leaks.max(), trial.time_error) <= 1:
                return trial
            # A layer that no node sees sends wiggles everywhere, so it is mended first.
            excess = trial.peclet / problem.element.degree * mesh.walled
            if excess.max() > 4:
                mesh = meshing.graded(mesh, excess)
                continue
            if trial.time_error > 1:
                self.duration = (end - time) * max(self._stretch(trial), 0.25)
            mesh = self._widened(meshing.split(mesh, trial.space_errors), trial.leaks > 1)

    def _widened(self, mesh: Mesh, sides: NDArray) -> Mesh:
        if not sides.any():
            return mesh
        if self.now.kernel is not None:  # which is known only on the neighbourhood
            self._drop_kernel()
            return self.now.mesh
        return meshing.extended(mesh, sides, self.problem.window.ends_at(self.now.time))

    def _accept(self, trial: Trial) -> Outflow:
        problem = self.problem
        self._choose_duration(trial)
        self.now = now = trial.after
        self.floored = trial.floored or not now.mesh.walled.all()
        if self.floored:
            self.log_floor = max(self.log_floor, now.log_scale + math.log(problem.floor))
        mesh, span = now.mesh, trial.heights.max() / trial.heights.min()
        if now.kernel is None:
            if self.floored:
                matter = trial.heights > problem.tolerance * trial.floors / QUIET
                matter[trial.heights.argmax()] = True
                mesh = meshing.trimmed(mesh, matter, problem.window.ends_at(now.time))
        elif now.time * 1.2 >= self.kernel_end or span > KERNEL_RANGE:
            self._drop_kernel()
            return trial.outflow
        if now.time + self.duration < self.horizon:  # one last step would not repay the merging
            pins = self.landmarks.pins_within(mesh.edges)
            mesh = meshing.merged(problem, mesh, pins, now, trial.floors)
        self.now = now._replace(mesh=mesh)
        return trial.outflow

    def _drop_kernel(self) -> None:
        self.now, self.kernel_end = opening.without_kernel(self.problem, self.now), math.inf

    def _try(self, before: Snapshot, mesh: Mesh, shifts: NDArray, end: float) -> Trial:
        self.work += len(mesh.edges) + WORK_OF_A_TRY
        self._require(self.work < MOST_WORK, before.time, "it needs too many steps")
        self._require(len(mesh.edges) < MOST_ELEMENTS, before.time, "it needs too many elements")
        slack = max(self._next_reading(before.time) - end, 0.0)
        return try_step(self.problem, before, Plan(mesh, shifts, end, slack, min(self.floor, 1.0)))

    def _stretch(self, trial: Trial) -> float:
        """The factor on the step's length that would bring its error to just under the limit."""
        return 0.9 * (trial.time_error + 1e-30) ** (-1 / (self.problem.radau.count - 1))

    def _choose_duration(self, trial: Trial) -> None:
        taken, earlier = trial.after.time - trial.outflow.start, self.ideal
        self.ideal = taken * self._stretch(trial)
        # The ideal length tends to keep growing, or shrinking, by the same factor.
        trend = min(max(self.ideal / earlier, 0.7), 1.3) if earlier else 1.0
        cut_short = taken < 0.5 * self.duration  # by a reading or a jump, so it says little
        self.duration = max(min(self.ideal * trend, MOST_GROWTH * taken), self.duration * cut_short)

    def _end_of_step(self, time: float, mesh: Mesh) -> float:
        ok = self.duration > 10 * SAME_TIME * time + 1e-100
        self._require(ok, time, "its steps shrink to nothing")
        limit = min(self._next_reading(time) if self.stopping else self.horizon, self.kernel_end)
        until = min(time + 1.1 * self.duration, limit)  # a little more may save a tiny last step
        self.landmarks.look_around(time, until, mesh.edges)
        limit = min(limit, self.landmarks.next_jump(time, until))
        return limit if until >= limit else time + self.duration

    def _next_reading(self, time: float) -> float:
        return self.readings[self.readings.searchsorted(time * (1 + SAME_TIME), "right")]

    def _require(self, ok: bool, time: float, reason: str) -> None:
        require(
            ok,
            lambda: (
                f"the tolerance {self.problem.tolerance:g} cannot be met at time {time:.6g}: "
                f"{reason}. The usual causes are a jump that moves, an end where the noise "
                "vanishes, thousands of oscillations, and rounding in the process's functions. "
                "Raise the tolerance, or use sample_exits"
            ),
        )
