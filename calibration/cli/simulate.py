"""potts-surrogate simulate"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

import calibration
from calibration.chains.memory import require_memory
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.scheduler import Scheduler, executor_at
from calibration.cli.sizes import by_size
from calibration.cli.starts import START_HELP, parsed_start
from surrogate.seeds import seed_of

if TYPE_CHECKING:
    from calibration.experiments.simulate import Simulation

BYTES_PER_NUMBER = 120  # as a Python object and as text
BYTES_PER_LINE = 1200
RECORD_HELP = "largest, second_largest, r2, r3, isolated, giant_activated or colour_counts. Repeat."


def simulate(
    q: options.Q,
    n: options.Sizes,
    start: Annotated[str, typer.Option(help=START_HELP)],
    steps: Annotated[float, typer.Option(help="For Glauber, sweeps of n updates.")],
    dynamics: options.DynamicsName = "cm",
    every: Annotated[float, typer.Option(help="The time between records.")] = 1,
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Stop outside these, in vertices; inf is allowed."),
    ] = None,
    record: Annotated[list[str] | None, typer.Option(help=RECORD_HELP)] = None,
    runs: options.Runs = 1,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    start_from: options.StartFrom = None,
    convention: options.Convention = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Run the full chain exactly, and print its largest component or colour count over time."""
    seed = seed_of(seed)
    if steps > 0 and every > 0:  # otherwise the library says what is wrong
        records = len(n) * (runs if json or csv else 1) * (steps / every + 1)
        width = 1 + sum(q if "colo" in name.lower() else 1 for name in record or ())
        require_memory(
            records * (BYTES_PER_NUMBER * width + (0 if json else BYTES_PER_LINE)),
            f"printing {records:.3g} records",
            "ask for fewer runs or steps, or a larger --every",
        )
    with executor_at(scheduler) as executor:
        found = [
            calibration.simulate(
                dynamics,
                q=q,
                n=size,
                start=parsed_start(start),
                steps=steps,
                runs=runs,
                every=every,
                beta=beta,
                beta_offset=beta_offset,
                convention=convention,
                start_from=start_from,
                window=window,
                record=record or (),
                rng=seed,
                workers=workers,
                executor=executor,
            )
            for size in n
        ]
    parameters, results = by_size(found, beta=beta, beta_offset=beta_offset)
    rows = _every_run if csv else _overview
    report(
        parameters,
        results,
        _exits(found) if window else None,
        json=json,
        csv=csv,
        plot=plot,
        draw=lambda ax: [result.plot(ax) for result in found],
        table=None if json else [row for result in found for row in rows(result)],
        digits=13,
    )


def _records(result: Simulation) -> dict[str, Any]:
    return {"order_parameter": result.order_parameter, **result.recorded}


def _every_run(result: Simulation) -> Iterator[dict[str, Any]]:
    for run in range(len(result.side)):
        for i, time in enumerate(result.times):
            values = {name: _cells(array[run, i]) for name, array in _records(result).items()}
            yield {"n": result.setting.n, "run": run, "time": time, **values}


def _overview(result: Simulation) -> Iterator[dict[str, Any]]:
    """One run in full, or the spread of several."""
    if len(result.side) == 1:
        yield from _every_run(result)
        return
    for i, time in enumerate(result.times):
        order = result.order_parameter[:, i]
        means = {f"mean_{name}": _mean(array[:, i]) for name, array in _records(result).items()}
        yield {"n": result.setting.n, "time": time, "min": order.min(), "max": order.max(), **means}


def _mean(values: NDArray[Any]) -> Any:
    """Over runs. Colours are matched by rank, since their names mean nothing across runs."""
    ranked = values if values.ndim == 1 else np.sort(values)[:, ::-1]
    return _cells(ranked.mean(axis=0).round(3))


def _cells(value: Any) -> Any:
    """Colour counts get a column each."""
    return dict(enumerate(value)) if value.ndim else value


def _exits(found: list[Simulation]) -> dict[str, Any]:
    sides = {"below": -1, "above": 1, "undecided": 0}
    return {
        f"n = {result.setting.n}": {name: (result.side == s).sum() for name, s in sides.items()}
        for result in found
    }
