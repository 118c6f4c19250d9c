"""A group of runs, taken together from their starts to their ends in calls of bounded length."""

from collections.abc import Iterator, Sequence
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
    states = [first_state(chain, start, rng) for start in starts]
    if any(map(callable, starts)):  # a function may return states that this very seed made
        rng = np.random.default_rng(seed_for(states, seed_of(rng)))
    records = {name: empty_record(chain, name, len(states), len(plan.marks)) for name in plan.names}
    sides, clocks = np.zeros((2, len(states)), np.int64)
    running, filled = np.arange(len(states)), 0
    for clock, stops, betas in calls(chain, plan, len(states)):
        checkpoint(clock / max(plan.stops[-1], 1))
        moved, ticks, rows = chain.advance_all(
            [states[run] for run in running], stops - clock, plan.window, rng, betas
        )
        for run, state in zip(running, moved, strict=True):
            states[run] = state
        order = rows[:, -1, 0]
        require(not np.isnan(order).any(), "the chain's order parameter is NaN")
        sides[running] = (order >= plan.window[1]) * 1 - (order <= plan.window[0])
        clocks[running] += ticks
        stopped = sides[running] != 0

        # The rows that are due, and then the newest, which a stopped run keeps to the end.
        due = int(plan.marks.searchsorted(stops[-1], "right"))
        picks = np.append(stops.searchsorted(plan.marks[filled:due]), -1)
        rows, betas = rows[:, picks], None if betas is None else betas[picks]
        for name, record in records.items():
            place = chain.observables[name][0]
            values = place(rows, betas) if callable(place) else rows[..., place]
            record[running, filled:due] = values[:, :-1]
            record[running[stopped], due:] = values[stopped, -1:]
        running, filled = running[~stopped], due
        if len(running) == 0:
            break
    return Outcome(records, sides, clocks, states)


def first_state(chain: Chain, start: Any, rng: np.random.Generator) -> Any:
    checkpoint()
    return chain.start(start(rng) if callable(start) else start, rng)


def empty_record(chain: Chain, name: str, runs: int, times: int) -> NDArray[Any]:
    place, kind = chain.observables[name]
    return np.empty((runs, times, *(np.r_[place].shape if isinstance(place, slice) else ())), kind)


def calls(chain: Chain, plan: Plan, runs: int) -> Iterator[tuple[int, Ticks, Floats | None]]:
    """The plan in pieces: the clock at which each begins, its stops, and their β.

    A piece that would be too long ends early, at a stop of its own.
    """
    columns = [place for place, _ in chain.observables.values() if not callable(place)]
    width = max(place.stop if isinstance(place, slice) else place + 1 for place in columns)
    most_stops, clock, passed = max(NUMBERS_PER_CALL // (runs * width), 1), 0, 0
    while passed < len(plan.stops):
        ahead = plan.stops[passed : passed + most_stops]
        until = clock + int(min(chain.ticks_per_call, ahead[-1] - clock))
        stops = np.minimum(ahead[: ahead.searchsorted(until) + 1], until)
        yield clock, stops, None if plan.betas is None else plan.betas[passed : passed + len(stops)]
        clock, passed = until, passed + int(ahead.searchsorted(until, "right"))
