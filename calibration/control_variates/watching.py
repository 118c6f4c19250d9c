"""Runs that are looked at regularly until they leave a window."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Chain, Window
from calibration.chains.replicas import replicate
from calibration.progress import checkpoint

LOOKS_PER_CALL = 128  # a typical run ends within a call or two
SMALLEST_GROUP = 16  # runs in one task, to share its overhead


class Watched(NamedTuple):
    """The chain's rows of observables. The looks are ordered by run, and then by time."""

    columns: dict[str, Any]  # the place of each observable in a row
    run: NDArray  # of each look
    looks: NDArray
    last: NDArray  # by run, where it stopped

    def at_looks(self, name: str) -> NDArray:
        return self.looks[:, self.columns[name]]

    def at_end(self, name: str) -> NDArray:
        return self.last[:, self.columns[name]]

    def following(self, name: str) -> NDArray:
        """By look, the observable at the run's next look, or where it stopped."""
        values = np.roll(self.at_looks(name), -1, axis=0)
        ends = np.diff(self.run, append=len(self.last)) > 0
        values[ends] = self.at_end(name)[self.run[ends]]
        return values

    def total(self, terms: NDArray, at: NDArray | slice = np.s_[:]) -> NDArray:
        """By run, the sum of the rows of `terms`, which belong to the looks `at`."""
        return np.transpose([np.bincount(self.run[at], each, len(self.last)) for each in terms.T])


def watch(
    chain: Chain,
    states: Sequence[Any],
    spacing: int,
    most_ticks: int,
    window: Window,
    **replicas: Any,
) -> Watched:
    """Look every `spacing` ticks. The first look falls uniformly among the first so many."""
    size = max(chain.side_by_side, SMALLEST_GROUP)
    firsts = range(0, len(states), size)
    work = partial(_watch_group, chain, spacing, most_ticks, window)
    groups = [states[first : first + size] for first in firsts]
    runs, looks, last = zip(
        *replicate(work, groups, counted_as=len(states), **replicas), strict=True
    )
    run = np.concatenate([first + each for first, each in zip(firsts, runs, strict=True)])
    order = np.argsort(run, kind="stable")
    columns = {name: place for name, (place, _) in chain.observables.items()}
    return Watched(columns, run[order], np.vstack(looks)[order], np.vstack(last))


def _watch_group(
    chain: Chain,
    spacing: int,
    most_ticks: int,
    window: Window,
    states: Sequence[Any],
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray, NDArray]:
    """The run of each look, the rows at the looks, and each run's last row."""
    runs, looks, count = [], [], len(states)
    last: dict[int, NDArray] = {}
    going, clock, next_look = np.arange(count), 0, int(rng.integers(spacing))
    while len(going):
        checkpoint(1 - len(going) / count)
        length = min(LOOKS_PER_CALL * spacing, chain.ticks_per_call, most_ticks - clock)
        # A look between two calls belongs to the first, whose row still has what its step drew.
        stops = np.arange(next_look - clock, length + 1, spacing)
        states, ticks, rows = chain.advance_all(states, np.append(stops, length), window, rng)
        clock, next_look = clock + length, next_look + spacing * len(stops)
        order = rows[:, -1, 0]
        goes_on = (window[0] < order) & (order < window[1]) & (clock < most_ticks)
        seen = goes_on[:, None] | (stops < ticks[:, None])
        runs.append(np.repeat(going, seen.sum(axis=1)))
        looks.append(rows[:, :-1][seen])
        last |= dict(zip(going.tolist(), rows[:, -1], strict=True))
        going, states = going[goes_on], list(compress(states, goes_on))
    return np.concatenate(runs), np.vstack(looks), np.array(list(last.values()))
