"""The answers about a Gaussian chain that starts from one point, or from one Gaussian.

The density is carried forward on Gauss nodes (Nyström's method) that follow the runs. Every term
is positive, so small chances keep their digits.
"""

import collections
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import first_failing, require
from surrogate.exits.time_dependent import panels
from surrogate.exits.time_dependent.landmarks import Landmarks
from surrogate.exits.time_dependent.panels import Density, Moves
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.progress import Laws, Progress
from surrogate.exits.time_dependent.start import Start

MOST_STEPS = 100_000
MOST_WORK = 5e9  # entries of kernels, which take about a minute


class Stepper:
    """The runs that are inside: those that have `moved`, and those still at the `start`.

    Masses are shares of exp(`log_inside`). `moves` says where all of them would go next.
    """

    def __init__(self, problem: Problem, start: Start, horizon: float = math.inf) -> None:
        self.problem, self.chance = problem, float(problem.process.move_probability)
        self.window, self.landmarks = problem.window.first, Landmarks(problem, horizon)
        mirror_moves = np.compress(self.window.reflects, list(map(callable, problem.window.ends)))
        require(
            self.chance == 1 or not mirror_moves.any(),
            "a chain that can rest needs a reflecting end that does not move",
        )
        # Runs that rest remember where the ends have been, and how narrow the steps were.
        memory = 1 + int(math.log(problem.tolerance / 100) / np.log1p(-self.chance))
        self.cuts: collections.deque = collections.deque(maxlen=memory)
        self.deviations: collections.deque = collections.deque(maxlen=memory)
        self.time, self.work, self.width = 0, 0, math.inf
        self.log_inside, self.log_floor = 0.0, -math.inf
        self.start, self.log_unmoved = start, 0.0  # the logarithm of the chance not to have moved
        self.moved = Density(np.zeros(1), np.zeros((0, panels.ORDER)))
        self._gather(Moves(*np.zeros((3, 0))))

    def step(self) -> NDArray:
        """Take one step, and give the logarithms of the chances to leave on each side in it."""
        self.time += 1
        require(self.time <= MOST_STEPS, f"the runs last over {MOST_STEPS} steps")
        self.window = self.problem.window.for_a_chain(self.time)
        low, high = self.window[:2]
        moves, log_before = self.moves.mirrored(self.window), self.log_inside
        exits = self.chance * moves.beyond(low, high)
        if self.chance < 1:  # an end may pass over the runs that rest
            passed = self.moved.beyond(low, high) + self._unmoved() * self.start.beyond(low, high)
            exits += (1 - self.chance) * passed
        if low < high:
            self._land(moves)
        else:
            self.log_inside = -math.inf
            exits = np.full(2, 1.0) if any(self.window.reflects) else exits
        return log_before + np.log(exits * np.logical_not(self.window.reflects))

    def law_at(self, points: NDArray) -> NDArray:
        """The density at each point, and the mass at or below it."""
        law = self.moved.law_at(points) + self._unmoved() * self.start.law_at(points)
        return math.exp(self.log_inside) * law

    def _land(self, moves: Moves) -> None:
        problem = self.problem
        edges, means, deviations = panels.resolving(problem, self._edges(moves), self.time)
        landed, terms = moves.density(panels.PANEL.points(edges), problem.depth)
        if terms < landed.size * len(moves.means) or tuple(edges[[0, -1]]) != self.window[:2]:
            self.log_floor = max(self.log_floor, self.log_inside + math.log(problem.floor))
        self.work += terms
        require(
            self.work < MOST_WORK,
            f"the solve is too long at step {self.time}: narrow the window, or raise the tolerance",
        )
        resting = (1 - self.chance) * self.moved.on(edges) if self.chance < 1 else 0.0
        self.moved = Density(edges, self.chance * landed + resting)
        self.start = self.start.cut_to(*self.window[:2])
        self.log_unmoved += np.log1p(-self.chance)
        self._gather(Moves(self.moved.masses().ravel(), means.ravel(), deviations.ravel()))

    def _edges(self, moves: Moves) -> NDArray:
        """Of panels that cover where the runs land, and where they rest."""
        problem, walls, rests = self.problem, np.array(self.window[:2]), self.chance < 1
        span = moves.reach(problem.depth)
        if rests and len(self.moved.values):
            span = np.append(span, self.moved.span(problem.negligible))
        self.cuts.append(walls)
        self.deviations.append(moves.deviations.min())
        widest = panels.widest(problem, resting=rests) * min(self.deviations)
        if not 0.7 * widest <= self.width <= widest:  # while the width stays, so do most nodes
            self.width = 0.9 * widest
        span = np.clip([span.min(), span.max()], *walls)
        self.landmarks.look_around(self.time, self.time, span)
        marks = np.append(self.cuts, self.landmarks.pins)
        return panels.lattice(span[0], span[1], self.width, walls, marks)

    def _unmoved(self) -> float:
        """The factor that turns the start's chances into shares of the runs inside."""
        return np.exp(min(self.log_unmoved - self.log_inside, 700.0))

    def _gather(self, moves: Moves) -> None:
        """Add the moves from the start to those given, and scale all the masses to a sum of 1."""
        if self._unmoved() > self.problem.negligible**2 and self.start.is_inside:
            moves = Moves(*map(np.append, moves, self._moves_from_the_start()))
        total = moves.masses.sum()
        self.log_inside += np.log(total)
        self.moved = self.moved._replace(values=self.moved.values / total)
        self.moves = moves._replace(masses=moves.masses / total)

    def _moves_from_the_start(self) -> Moves:
        problem, start = self.problem, self.start
        if not start.variance:
            return Moves(
                np.array([self._unmoved()]),
                *panels.moves_from(problem, np.array([start.mean]), self.time),
            )
        low, high = start.span(problem.depth)
        if (low, high) != start.window[:2]:
            self.log_floor = max(self.log_floor, self.log_inside + math.log(problem.floor))
        self.landmarks.look_around(self.time, self.time, np.array([low, high]))
        edges = panels.lattice(
            low, high, (high - low) / 4, np.array(start.window[:2]), self.landmarks.pins
        )
        edges, means, deviations = panels.resolving(problem, edges, self.time)
        density = Density(edges, np.exp(start.log_density(panels.PANEL.points(edges))))
        return Moves(self._unmoved() * density.masses(), means, deviations)


def progress(problem: Problem, start: Start) -> Iterator[Progress]:
    """The exits of each step, until no run is left."""
    stepper = Stepper(problem, start)
    while stepper.log_inside > -math.inf:
        exits, times = np.exp(stepper.step())[:, None], np.array([stepper.time])
        centre = stepper.moves.masses @ stepper.moves.means
        yield Progress(stepper.time, times, exits, stepper.log_inside, centre, stepper.log_floor)


def laws(problem: Problem, start: Start, times: NDArray, points: NDArray, least: float) -> Laws:
    """At sorted positive `times`. Once the log-chance to be inside is under `least`, it is 0."""
    ok = (times == np.round(times)) & (times <= MOST_STEPS)
    require(
        ok,
        lambda: (
            f"a chain's times must be whole numbers up to {MOST_STEPS}; "
            f"got {first_failing(ok, times)}"
        ),
    )
    steps, last = times.astype(int), int(times[-1])
    stepper = Stepper(problem, start, last)
    exits, inside = np.full((2, last + 1), -math.inf), np.full(last + 1, -math.inf)
    seen = np.zeros((2, len(times), len(points)))
    for step in range(1, last + 1):
        exits[:, step] = stepper.step()
        inside[step] = stepper.log_inside
        if not stepper.log_inside > max(least, stepper.log_floor + math.log(problem.tolerance)):
            break
        if len(points) and step in steps:
            seen[:, steps.searchsorted(step)] = stepper.law_at(points)
    sides, exact = np.logaddexp.accumulate(exits, 1)[:, steps], np.zeros((2, len(steps)), bool)
    closed = np.logical_or.accumulate(problem.window.closed_at(np.arange(last + 1.0)))[steps]
    return Laws(sides, inside[steps], exits[:, steps], seen, stepper.log_floor, exact, closed)
