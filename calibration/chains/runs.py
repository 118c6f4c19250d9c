"""Many runs of one chain: their records, exits and final states."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.protocol import Chain, PerRun, Window
from calibration.chains.replicas import replicate
from calibration.progress import checkpoint
from surrogate.checks import choice, real_number, require, whole_number
from surrogate.seeds import Seed, seed_of

MAX_TICKS = 2**62
MARKS_PER_CALL = 4096


@dataclass(frozen=True, repr=False, eq=False)
class Runs:
    """Records are indexed by run and time. Those of a run that left the window stay frozen."""

    seed: int
    times: NDArray[np.float64]
    order_parameter: NDArray[Any]
    recorded: dict[str, NDArray[Any]]
    side: NDArray[np.int64]  # −1 for an exit below the window, +1 above it, 0 for none
    exit_time: NDArray[np.float64]  # infinite without an exit
    undecided: int  # runs that had a window, and were still in it at the last step
    final: PerRun = field(repr=False)
    chain: Chain = field(repr=False)


@dataclass(frozen=True)
class Plan:
    """One run, with time in ticks."""

    ticks: int
    marks: NDArray[np.int64]  # when to record
    columns: NDArray[np.int64]  # what to record
    window: Window


def run_chain(
    chain: Chain,
    start: Any,
    steps: float,
    *,
    runs: int | None = None,
    every: float | None = 1,
    window: tuple[float | None, float | None] | None = None,
    record: str | Iterable[str] = (),
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Runs:
    """`calibration.simulate` for a given `Chain`."""
    start = start.final if isinstance(start, Runs) else start
    runs = number_of_runs(start, runs)
    names = [record] if isinstance(record, str) else record
    require(isinstance(names, Iterable), f"record must be a list of names, not {record!r}")
    names = ["order_parameter", *(choice("record", name, chain.observables) for name in names)]
    places = {name: np.r_[chain.observables[name][0]] for name in names}
    columns = np.concatenate(list(places.values()))
    length = ticks_in("steps", steps, chain, least=0)
    spacing = length if every is None else ticks_in("every", every, chain, least=1)
    count = 2 if every is None else math.floor(length / spacing * (1 + 1e-14)) + 1
    require_memory(
        runs * (24 * count * len(columns) + chain.bytes_per_state) + 24 * count,
        f"runs = {runs} with {count} records each",
        "ask for fewer runs or steps, or a larger `every`",
    )
    ticks = round(length)
    marks = np.minimum(np.rint(np.arange(count) * spacing).astype(np.int64), ticks)
    plan = Plan(ticks, marks, columns, window_of(window))

    seed, starts = seed_of(rng), start if isinstance(start, PerRun) else (start,) * runs
    work = partial(one_run, chain, plan)
    outcomes = replicate(work, starts, rng=seed, workers=workers, executor=executor)
    tables, sides, clocks, states = zip(*outcomes, strict=True)
    table, side = np.array(tables), np.array(sides)
    recorded: dict[str, NDArray[Any]] = {}
    used = 0
    for name, place in places.items():
        where, kind = chain.observables[name]
        part = slice(used, used + len(place)) if isinstance(where, slice) else used
        recorded[name] = table[:, :, part].astype(kind)
        used += len(place)
    return Runs(
        seed=seed,
        times=marks / chain.ticks_per_step,
        order_parameter=recorded.pop("order_parameter"),
        recorded=recorded,
        side=side,
        exit_time=np.where(side == 0, np.inf, np.array(clocks) / chain.ticks_per_step),
        undecided=0 if window is None else sides.count(0),
        final=PerRun(states),
        chain=chain,
    )


def one_run(
    chain: Chain, plan: Plan, start: Any, rng: np.random.Generator
) -> tuple[NDArray[np.float64], int, int, Any]:
    state = chain.start(start(rng) if callable(start) else start, rng)
    table = np.empty((len(plan.marks), len(plan.columns)))
    clock = filled = 0
    while True:
        ahead = plan.marks[filled : filled + MARKS_PER_CALL + 1]
        horizon = ahead[-1] if len(ahead) > MARKS_PER_CALL else plan.ticks
        until = min(clock + chain.ticks_per_call, horizon)
        due = int(ahead.searchsorted(until, "right"))
        stops = np.concatenate((ahead[:due], (until,))) - clock
        state, ticks, rows = chain.advance(state, stops, plan.window, rng)
        clock += ticks
        order, rows = float(rows[-1, 0]), rows.take(plan.columns, axis=1)
        if math.isnan(order):
            raise ValueError("the chain's order parameter is NaN")
        table[filled : filled + due] = rows[:-1]
        filled += due
        side = (order >= plan.window[1]) - (order <= plan.window[0])
        if side or clock == plan.ticks:
            table[filled:] = rows[-1]
            return table, side, clock, state
        checkpoint(clock / plan.ticks)


def number_of_runs(start: Any, runs: int | None) -> int:
    count = None if runs is None else whole_number("runs", runs, 1)
    if isinstance(start, PerRun):
        require(len(start) > 0, "start must hold at least one state")
        require(
            count in (None, len(start)),
            f"runs must be {len(start)}, the number of starts given, not {runs!r}",
        )
        return len(start)
    return count or 1


def ticks_in(name: str, time: float, chain: Chain, least: int) -> float:
    """A time as a number of ticks. It may be fractional only where a step has many."""
    unit = chain.ticks_per_step
    if unit == 1:
        return whole_number(name, time, least, MAX_TICKS)
    return real_number(name, time, least / unit, MAX_TICKS / unit) * unit


def window_of(window: Any) -> Window:
    message = f"window must be (low, high) with low < high, in vertices, not {window!r}"
    try:
        low, high = (None, None) if window is None else window
        ends = -math.inf if low is None else float(low), math.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise ValueError(message) from None
    require(ends[0] < ends[1], message)
    return ends
