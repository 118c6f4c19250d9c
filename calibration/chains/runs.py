"""Many runs of one chain: their records, exits and final states."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.groups import Plan, empty_record, group_size, run_group
from calibration.chains.memory import require_memory
from calibration.chains.protocol import Chain, PerRun, Ticks, Window
from calibration.chains.replicas import replicate
from calibration.chains.schedules import Schedule
from surrogate.checks import choice, real_number, require, whole_number
from surrogate.seeds import Seed, seed_for, seed_of

MAX_TICKS = 2**62


@dataclass(frozen=True, repr=False, eq=False)
class Runs:
    """Records are indexed by run and time. Those of a run that left the window stay frozen."""

    seed: int
    times: NDArray[np.float64]
    betas: NDArray[np.float64] | None  # under a schedule, that of the last tick before each time
    order_parameter: NDArray[Any]
    recorded: dict[str, NDArray[Any]]
    side: NDArray[np.int64]  # −1 for an exit below the window, +1 above it, 0 for none
    exit_time: NDArray[np.float64]  # infinite without an exit
    undecided: int  # runs that had a window, and were still in it at the last step
    final: PerRun = field(repr=False)
    chain: Chain = field(repr=False)  # under a schedule, at its last β
    schedule: Schedule | None = field(repr=False)

    def chain_of(self, run: int) -> Chain:
        """The chain that made this run's last tick."""
        if self.schedule is None or self.side[run] == 0:
            return self.chain
        tick = min(round(self.exit_time[run] * self.chain.ticks_per_step), self.schedule.ends[-1])
        return self.schedule.chain_at(float(self.schedule.at(tick)))


def run_chain(
    chain: Chain,
    start: Any,
    steps: float,
    *,
    runs: int | None = None,
    every: float | None = 1,
    window: tuple[float | None, float | None] | None = None,
    record: str | Iterable[str] = (),
    schedule: Schedule | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Runs:
    """`calibration.simulate` for a given `Chain`. A `schedule` overrides the chain's β."""
    start = getattr(start, "final", start)
    runs = number_of_runs(start, runs)
    names = [record] if isinstance(record, str) else record
    require(isinstance(names, Iterable), f"record must be a list of names, not {record!r}")
    names = ["order_parameter", *(choice("record", name, chain.observables) for name in names)]
    names = list(dict.fromkeys(names))  # each once
    width = sum(empty_record(chain, name, 1, 1).size for name in names)
    length = ticks_in("steps", steps, chain, least=0)
    spacing = length if every is None else ticks_in("every", every, chain, least=1)
    count = 2 if every is None else math.floor(length / spacing * (1 + 1e-14)) + 1
    require_memory(
        runs * (24 * count * width + chain.bytes_per_state) + 48 * count,
        f"runs = {runs} with {count} records each",
        "ask for fewer runs or steps, or a larger `every`",
    )
    ticks = round(length)
    marks = np.minimum(np.rint(np.arange(count) * spacing).astype(np.int64), ticks)
    stops = merged(marks, np.array([ticks]) if schedule is None else schedule.ends)
    runner, betas = chain, None
    if schedule is not None:
        runner = chain = schedule.chain_at(float(schedule.betas[-1]))
        if len(schedule.betas) > 1:
            runner, betas = schedule.follower(), schedule.at(stops)
    plan = Plan(stops, betas, marks, names, window_of(window))

    seed, size = seed_of(rng), group_size(runner, runs)
    origin, starts = origin_of(start, seed), start if isinstance(start, PerRun) else (start,) * runs
    groups = [starts[first : first + size] for first in range(0, runs, size)]
    work = partial(run_group, runner, plan)
    ends = replicate(work, groups, rng=origin, workers=workers, executor=executor, counted_as=runs)
    recorded = {name: np.concatenate([end.records.pop(name) for end in ends]) for name in names}
    side = np.concatenate([end.sides for end in ends])
    clocks = np.concatenate([end.clocks for end in ends])
    final = PerRun(state for end in ends for state in end.states)
    final.origin = origin
    return Runs(
        seed=seed,
        times=marks / chain.ticks_per_step,
        betas=None if schedule is None else schedule.at(marks),
        order_parameter=recorded.pop("order_parameter"),
        recorded=recorded,
        side=side,
        exit_time=np.where(side == 0, np.inf, clocks / chain.ticks_per_step),
        undecided=0 if window is None else int(np.sum(side == 0)),
        final=final,
        chain=chain,
        schedule=schedule,
    )


def merged(first: Ticks, second: Ticks) -> Ticks:
    """`np.union1d`, which is many times slower on long arrays that are sorted already."""
    both = np.sort(np.append(first, second), kind="stable")
    return both[np.append(True, both[1:] > both[:-1])]


def origin_of(start: Any, seed: int) -> int:
    """The seed of the runs. Given states may have come from `seed` itself, so they change it."""
    if isinstance(start, PerRun):
        return seed_for(start, seed, start.origin)
    is_parameter = np.isscalar(start) or getattr(start, "ndim", None) == 0  # a number or a name
    return seed if is_parameter else seed_for([start], seed)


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
