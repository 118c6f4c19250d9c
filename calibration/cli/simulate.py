"""potts-surrogate simulate"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

import calibration
from calibration.chains.memory import require_memory
from calibration.chains.schedules import Ramp
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report
from calibration.cli.starts import START_HELP, parsed_start

if TYPE_CHECKING:
    from calibration.experiments.simulate import Simulation

BYTES_PER_NUMBER = 120  # as a Python object and as text
BYTES_PER_LINE = 1200
RECORD_HELP = (
    "energy, colour_counts, largest, second_largest, r2, r3, isolated, giant_activated or "
    "with_giant. Repeat for several."
)


@command(options.SETTING, options.REPLICAS)
def simulate(
    context: typer.Context,
    start: Annotated[str, typer.Option(help=START_HELP)],
    steps: Annotated[float, typer.Option(help="For Glauber, sweeps of n updates.")],
    every: Annotated[float, typer.Option(help="The time between records.")] = 1,
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Stop outside these, in vertices; inf is allowed."),
    ] = None,
    record: Annotated[list[str] | None, typer.Option(help=RECORD_HELP)] = None,
    runs: options.Runs = 1,
    beta_end: Annotated[
        str | None, typer.Option(help="Ramp beta evenly from --beta to this, or to u, c or s.")
    ] = None,
    **shared: Any,
) -> Report:
    """Run the full chain exactly, and print its order parameter over time."""
    record = record or []
    if steps > 0 and every > 0:  # otherwise the library says what is wrong
        json, csv = context.params["json"], context.params["csv"]
        records = len(shared["n"]) * (runs if json or csv else 1) * (steps / every + 1)
        width = 1 + sum(shared["q"] or 1 if "colo" in name.lower() else 1 for name in record)
        _require_printable(records, width, json)
    ramp: dict[str, Any] = {} if beta_end is None else {"beta": Ramp(shared["beta"], beta_end)}
    found = calibration.simulate(
        start=parsed_start(start),
        steps=steps,
        every=every,
        window=window,
        record=record,
        runs=runs,
        **shared | ramp,
    )
    report = Report.by_size(found, shared, arrays=("betas",), digits=13, beta_end=beta_end)
    report.summary = _exits(found) if window else {}
    report.data = (row for result in found for row in result.rows())
    report.table = (row for result in found for row in _overview(result))
    return report


def _require_printable(records: float, width: float, json: bool) -> None:
    require_memory(
        records * (BYTES_PER_NUMBER * width + (0 if json else BYTES_PER_LINE)),
        f"printing {records:.3g} records",
        "ask for fewer runs or steps, or a larger --every",
    )


def _records(result: "Simulation") -> dict[str, Any]:
    return {"order_parameter": result.order_parameter, **result.recorded}


def _overview(result: "Simulation") -> Iterator[dict[str, Any]]:
    """One run in full, or the spread of several."""
    if len(result.side) == 1:
        yield from result.rows()
        return
    for i, time in enumerate(result.times):
        order = result.order_parameter[:, i]
        means = {f"mean_{name}": _mean(array[:, i]) for name, array in _records(result).items()}
        beta = {} if result.betas is None else {"beta": result.betas[i]}
        yield {
            "n": result.setting.n,
            "time": time,
            **beta,
            "min": order.min(),
            "max": order.max(),
            **means,
        }


def _mean(values: NDArray[Any]) -> Any:
    """Over runs. Colours are matched by rank, since their names mean nothing across runs."""
    ranked = values if values.ndim == 1 else np.sort(values)[:, ::-1]
    return _cells(ranked.mean(axis=0).round(3))


def _cells(value: Any) -> Any:
    """Colour counts get a column each."""
    return dict(enumerate(value)) if value.ndim else value


def _exits(found: Sequence["Simulation"]) -> dict[str, Any]:
    sides = {"below": -1, "above": 1, "undecided": 0}
    return {
        f"n = {result.setting.n}": {name: (result.side == s).sum() for name, s in sides.items()}
        for result in found
    }
