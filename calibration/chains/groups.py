"""A group of runs, taken together from their starts to their ends in calls of bounded length."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Chain, Floats, Ticks, Window
from calibration.progress import checkpoint
from surrogate.checks import require
from surrogate.seeds import seed_for, seed_of

NUMBERS_PER_CALL = 2**17  # in the rows of one call, so that they stay in the processor's cache


class Plan(NamedTuple):
    """What each run does, with time in ticks."""

    stops: Ticks  # each record, each change of β, and the end
    betas: Floats | None  # up to each stop, or None for the chain's own
    marks: Ticks  # when to record
    names: list[str]  # what to record
    window: Window


class Outcome(NamedTuple):
    """Each has an entry for each run."""

    records: dict[str, NDArray[Any]]
    sides: NDArray[np.int64]
    clocks: Ticks
    states: list[Any]


def group_size(chain: Chain, runs: int) -> int:
    """A group shares its random numbers, so its size must not depend on the workers."""
    if 1 < chain.side_by_side <= 4 * runs:  # fewer runs gain more from separate cores
        return chain.side_by_side
    return min(max(runs // 64, 1), 16)  # enough to share Python's overhead


def run_group(chain: Chain, plan: Plan, starts: Sequence[Any], rng: np.random.Generator) -> Outcome:
    states = []
    for start in starts:
        checkpoint()
        states.append(chain.start(start(rng) if callable(start) else start, rng))
    if any(map(callable, starts)):  # a function may return states that this very seed made
        rng = np.random.default_rng(seed_for(states, seed_of(rng)))
    outcome = Outcome({}, np.zeros(len(states), np.int64), np.zeros(len(states), np.int64), states)
    running, clock, passed, filled = np.arange(len(states)), 0, 0, 0
    most_stops = max(NUMBERS_PER_CALL // (len(states) * row_width(chain)), 1)
    while len(running) > 0 and passed < len(plan.stops):
        checkpoint(clock / max(plan.stops[-1], 1))
        ahead = plan.stops[passed : passed + most_stops]
        until = min(clock + int(chain.ticks_per_call), int(ahead[-1]))
        stops = np.minimum(ahead[: ahead.searchsorted(until) + 1], until)
        betas = None if plan.betas is None else plan.betas[passed : passed + len(stops)]
        moved, ticks, rows = chain.advance_all(
            [states[run] for run in running], stops - clock, plan.window, rng, betas
        )
        for run, state in zip(running, moved, strict=True):
            states[run] = state
        order = rows[:, -1, 0]
        require(not np.isnan(order).any(), "the chain's order parameter is NaN")
        sides = (order >= plan.window[1]) * 1 - (order <= plan.window[0])
        outcome.sides[running] = sides
        outcome.clocks[running] += ticks

        due = int(plan.marks.searchsorted(until, "right"))
        picks = np.append(stops.searchsorted(plan.marks[filled:due]), -1)  # and the newest row
        observed = observe(
            chain, plan.names, rows[:, picks], None if betas is None else betas[picks]
        )
        for name, values in observed.items():
            if clock == filled == 0:
                shape = len(states), len(plan.marks), *values.shape[2:]
                outcome.records[name] = np.empty(shape, chain.observables[name][1])
            outcome.records[name][running, filled:due] = values[:, :-1]
            outcome.records[name][running[sides != 0], due:] = values[sides != 0, -1:]
        running, clock, filled = running[sides == 0], until, due
        passed += int(ahead.searchsorted(until, "right"))
    return outcome


def observe(
    chain: Chain, names: list[str], rows: Floats, betas: Floats | None
) -> dict[str, Floats]:
    places = {name: chain.observables[name][0] for name in names}
    return {
        name: place(rows, betas) if callable(place) else rows[..., place]
        for name, place in places.items()
    }


def row_width(chain: Chain) -> int:
    columns = [place for place, _ in chain.observables.values() if not callable(place)]
    return max(place.stop if isinstance(place, slice) else place + 1 for place in columns)
