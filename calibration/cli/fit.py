"""potts-surrogate fit"""

import warnings
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

import calibration
from calibration.cli import options
from calibration.cli.output import report
from surrogate.checks import require


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=f"A .npy or CSV file: {help}")


def fit(
    q: options.Q,
    n: Annotated[
        int | None,
        options.whole_number_option("-n", low=1, help="Leave out if the data are rescaled."),
    ] = None,
    dynamics: options.DynamicsName = "cm",
    paths: Annotated[Path | None, _file("the order parameter, one row for each run.")] = None,
    exits: Annotated[Path | None, _file("rows start, side (-1, +1, or 0 for undecided).")] = None,
    every: Annotated[float, typer.Option(help="The time between the values of a path.")] = 1,
    window: Annotated[float | None, typer.Option(help="Use a path until |Z| is this.")] = None,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    convention: options.Convention = None,
    start_from: options.StartFrom = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Estimate the growth and noise from your own paths, or the critical offset from exits."""
    require((paths is None) != (exits is None), "give exactly one of --paths and --exits")
    data: dict[str, Any] = {"paths": paths and _read(paths)}
    if exits is not None:
        rows = _read(exits)
        require(rows.shape[1:] == (2,), f"{exits} must have two columns; got shape {rows.shape}")
        data = {"starts": rows[:, 0], "sides": rows[:, 1]}
    found = calibration.fit(
        dynamics,
        q=q,
        n=n,
        every=every,
        window=window,
        beta=beta,
        beta_offset=beta_offset,
        convention=convention,
        start_from=start_from,
        **data,
    )
    result = found.to_dict()
    parameters = result.pop("parameters") | {"file": str(paths or exits)}
    table = [
        {"parameter": name, "estimate": value}
        | {"standard_error": found.standard_errors[name], "predicted": found.predicted[name]}
        for name, value in found.estimates.items()
    ]
    results, summary = [{"q": q, "n": n} | result], {"observations": found.observations}
    report(
        parameters, results, summary, json=json, csv=csv, plot=plot, draw=found.plot, table=table
    )


def _read(path: Path) -> NDArray:
    try:
        with warnings.catch_warnings(action="ignore"):  # an empty file is reported below
            array = (
                np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",", ndmin=2)
            )
    except (ValueError, EOFError, OSError) as problem:
        ragged = "number of columns" in str(problem)
        raise ValueError(f"{path} is {'ragged' if ragged else 'unreadable'}: {problem}") from None
    require(array.size > 0, f"{path} is empty")
    return array
