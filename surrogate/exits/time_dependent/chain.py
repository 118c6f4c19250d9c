"""The answers about a Gaussian chain that starts from one point, or from one Gaussian.

The density is carried forward on Gauss nodes (Nyström's method) that follow the runs. Every term
is positive, so small chances keep their digits.
"""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from surrogate.checks import first_failing, require
from surrogate.exits.time_dependent import panels
from surrogate.exits.time_dependent.landmarks import Landmarks
from surrogate.exits.time_dependent.panels import Density, Moves
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.progress import Laws, Progress

MOST_STEPS = 100_000
MOST_WORK = 5e9  # entries of kernels, which take about a minute


class Unmoved(NamedTuple):
    """The runs that are still at their start, which the ends have cut down to (low, high)."""

    mean: float
    variance: float
    low: float
    high: float
    log_weight: float = 0.0


class Stepper:
    """Its state is that of the runs inside, as shares of exp(`log_inside`)."""

    def __init__(
        self, problem: Problem, mean: float, variance: float, horizon: float = math.inf
    ) -> None:
        window, chance = problem.window, float(problem.process.move_probability)
        require(
            chance == 1
            or not any(
                callable(end) and reflects
                for end, reflects in zip(window.ends, window.first.reflects, strict=True)
            ),
            "a chain that can rest needs a reflecting end that does not move",
        )
        self.problem, self.chance, self.landmarks = problem, chance, Landmarks(problem, horizon)
        self.time, self.work, self.log_floor = 0, 0.0, -math.inf
        self.walls = np.array(window.first[:2])
        self.unmoved: Unmoved | None = Unmoved(mean, variance, *self.walls)
        self.moved = Density(np.zeros(1), np.zeros((0, panels.ORDER)))
        # Runs that rest remember where the ends have been, and how narrow the steps were.
        memory = (
            1 if chance == 1 else math.ceil(math.log(problem.tolerance / 100) / math.log1p(-chance))
        )
        self.cuts: collections.deque = collections.deque(maxlen=memory)
        self.deviations: collections.deque = collections.deque(maxlen=memory)
        self.width = math.inf
        self.log_inside = 0.0
        self.sources = self._unmoved_sources()
        self._normalize()

    def step(self) -> NDArray:
        """Take one step, and give the logarithms of the chances to leave on each side in it."""
        problem, sources, log_before = self.problem, self.sources, self.log_inside
        self.time += 1
        require(self.time <= MOST_STEPS, f"the runs last over {MOST_STEPS} steps")
        self.walls = problem.window.defined_at(np.array([float(self.time)]))[:, 0]
        low, high = self.walls
        if not low < high:  # the ends have met, and every run leaves by the nearer one
            low = high = (low + high) / 2
        self.moves = sources.mirrored(problem.window.first._replace(low=low, high=high))
        exits = self.chance * self.moves.beyond(low, high)
        if self.chance < 1:
            exits += self._resting_beyond(low, high)
        reflects = np.array(problem.window.first.reflects)
        exits = exits.sum() * ~reflects if low == high and reflects.any() else exits * ~reflects
        if low == high:
            self.log_inside = -math.inf
        else:
            self._land()
        return log_before + np.log(exits)

    def _land(self) -> None:
        problem, moves, chance = self.problem, self.moves, self.chance
        low, high = moves.reach(problem.depth)
        if chance < 1 and len(self.moved.values):
            rest = self.moved.span(problem.negligible)
            low, high = min(low, rest[0]), max(high, rest[1])
        self.cuts.append(self.walls)
        self.deviations.append(moves.deviations.min())
        target = panels.widest(problem, resting=chance < 1) * min(self.deviations)
        if not 0.7 * target <= self.width <= target:  # while it stays, so do most nodes
            self.width = 0.9 * target
        whole = low <= self.walls[0] and high >= self.walls[1]
        self.landmarks.look_around(self.time, self.time, np.clip([low, high], *self.walls))
        marks = np.concatenate([np.ravel(self.cuts), self.landmarks.pins])
        edges = panels.lattice(low, high, self.width, self.walls, marks)
        edges, means, deviations = panels.resolving(problem, edges, self.time)
        landed, banded, work = moves.density(panels.nodes(edges), problem.depth)
        values = chance * landed
        if chance < 1:
            values += (1 - chance) * self.moved.on(edges)
        if banded or not whole:
            self.log_floor = max(self.log_floor, self.log_inside + math.log(problem.floor))
        self.work += work
        require(
            self.work < MOST_WORK,
            f"the solve is too long at step {self.time}: narrow the window, or raise the tolerance",
        )
        self.moved = Density(edges, values)
        self.sources = Moves(self.moved.masses().ravel(), means.ravel(), deviations.ravel())
        self._rest()
        if self.unmoved:
            self.sources = Moves(
                *map(np.concatenate, zip(self.sources, self._unmoved_sources(), strict=True))
            )
        self._normalize()

    def _rest(self) -> None:
        if start := self.unmoved:
            low, high = max(start.low, self.walls[0]), min(start.high, self.walls[1])
            log_weight = start.log_weight + np.log1p(-self.chance)
            stays = low < high if start.variance else self._inside(start.mean)
            self.unmoved = start._replace(low=low, high=high, log_weight=log_weight)
            if not stays or log_weight - self.log_inside < -2 * self.problem.depth:
                self.unmoved = None

    def _inside(self, x: float) -> bool:
        low, high = self.walls
        return not any(self.problem.window.first._replace(low=low, high=high).beyond(x))

    def _unmoved_sources(self) -> Moves:
        assert self.unmoved is not None
        mean, variance, low, high, log_weight = self.unmoved
        if variance:
            gap = abs(np.clip(mean, low, high) - mean)
            reach = math.sqrt(gap**2 + 2 * self.problem.depth * variance)
            edges = panels.lattice(
                mean - reach,
                mean + reach,
                5 * variance / max(variance**0.5, gap / 4),
                np.array([low, high]),
                self.landmarks.pins,
            )
            edges, means, deviations = panels.resolving(self.problem, edges, self.time)
            logs = self._log_start_density(panels.nodes(edges))
            masses = Density(edges, np.exp(logs + log_weight - self.log_inside)).masses()
            if mean - reach > low or mean + reach < high:
                self.log_floor = max(
                    self.log_floor,
                    logs.max() + math.log(variance) / 2 + math.log(self.problem.floor),
                )
        else:
            means, deviations = panels.moves_from(self.problem, np.array([mean]), self.time)
            masses = np.exp([log_weight - self.log_inside])
        return Moves(masses.ravel(), means.ravel(), deviations.ravel())

    def _log_start_density(self, x: NDArray) -> NDArray:
        assert self.unmoved is not None
        mean, variance = self.unmoved[:2]
        images = self.problem.window.first.images(mean)
        logs = np.logaddexp.reduce([-((x - image) ** 2) / (2 * variance) for image in images])
        return logs - math.log(2 * math.pi * variance) / 2

    def _unmoved_below(self, x: NDArray, *, closed: bool = True) -> NDArray:
        """Their share at or below x, or only below it."""
        if not self.unmoved:
            return np.zeros(np.shape(x))
        mean, variance, low, high, log_weight = self.unmoved
        weight = math.exp(log_weight - self.log_inside)
        if not variance:
            return weight * (mean <= x if closed else mean < x)
        x = np.clip(x, low, high)
        images = self.problem.window.first.images(mean)
        return weight * sum(
            ndtr((x - m) / variance**0.5) - ndtr((low - m) / variance**0.5) for m in images
        )

    def _resting_beyond(self, low: float, high: float) -> NDArray:
        """The runs that rest while an end passes over them."""
        left, inner, everything = (
            self._unmoved_below(np.array(x), closed=x != high or low == high)
            for x in (low, high, np.inf)
        )
        return (1 - self.chance) * (
            self.moved.beyond(low, high) + np.array([left, everything - inner])
        )

    def _normalize(self) -> None:
        total = self.sources.masses.sum()
        self.log_inside += np.log(total)
        if total > 0:
            self.moved = self.moved._replace(values=self.moved.values / total)
            self.sources = self.sources._replace(masses=self.sources.masses / total)

    def law_at(self, points: NDArray) -> NDArray:
        """The density at each point, and the mass at or below it."""
        density, below = self.moved.law_at(points)
        if (start := self.unmoved) and start.variance:
            logs = self._log_start_density(points) + start.log_weight - self.log_inside
            density = density + np.exp(logs) * ((points >= start.low) & (points <= start.high))
        return math.exp(self.log_inside) * np.array([density, below + self._unmoved_below(points)])


def progress(problem: Problem, mean: float, variance: float) -> Iterator[Progress]:
    """The exits of each step, without end."""
    stepper = Stepper(problem, mean, variance)
    for time in itertools.count(1):
        exits = np.exp(stepper.step())[:, None]
        centre = stepper.sources.masses @ stepper.sources.means
        yield Progress(time, np.array([time]), exits, stepper.log_inside, centre, stepper.log_floor)


def laws(
    problem: Problem, mean: float, variance: float, times: NDArray, points: NDArray, least: float
) -> Laws:
    """At sorted positive `times`. Once the log-chance to be inside is under `least`, it is 0."""
    ok = (times == np.round(times)) & (times <= MOST_STEPS)
    require(
        ok,
        lambda: (
            f"a chain's times must be whole numbers up to {MOST_STEPS}; "
            f"got {first_failing(ok, times)}"
        ),
    )
    steps = times.astype(int)
    stepper, places = (
        Stepper(problem, mean, variance, steps[-1]),
        {step: i for i, step in enumerate(steps)},
    )
    exits, inside = np.full((2, steps[-1] + 1), -math.inf), np.full(steps[-1] + 1, -math.inf)
    seen = np.zeros((2, len(times), len(points)))
    while stepper.time < steps[-1] and stepper.log_inside > max(
        least, stepper.log_floor + math.log(problem.tolerance)
    ):
        logs = stepper.step()
        exits[:, stepper.time], inside[stepper.time] = logs, stepper.log_inside
        if len(points) and stepper.time in places and stepper.log_inside > least:
            seen[:, places[stepper.time]] = stepper.law_at(points)
    sides, exact = np.logaddexp.accumulate(exits, 1)[:, steps], np.zeros((2, len(steps)), bool)
    closed = np.logical_or.accumulate(problem.window.closed_at(np.arange(steps[-1] + 1.0)))[steps]
    return Laws(
        sides, inside[steps], exits[:, steps], seen[0], seen[1], stepper.log_floor, exact, closed
    )
