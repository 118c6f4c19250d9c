"""potts-surrogate fit"""

from pathlib import Path
from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.tables import read_exits, read_paths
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
    paths: Annotated[
        Path | None,
        _file("the order parameter, a row for each run, or what simulate --csv prints."),
    ] = None,
    exits: Annotated[Path | None, _file("rows start, side (-1, +1, or 0 for undecided).")] = None,
    every: Annotated[
        float | None, typer.Option(help="The time between the values of a path. Default: 1.")
    ] = None,
    window: Annotated[float | None, typer.Option(help="Use a path until |Z| is this.")] = None,
    ordered_probability: Annotated[
        float | None, typer.Option(help="The split to find the offset for. Default: 1 - xi_n.")
    ] = None,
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
    data: dict[str, Any] = {}
    if paths is not None:
        data["paths"], every = read_paths(paths, every)
    if exits is not None:
        data["starts"], data["sides"] = read_exits(exits)
    found = calibration.fit(
        dynamics,
        q=q,
        n=n,
        every=1 if every is None else every,
        window=window,
        ordered_probability=ordered_probability,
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
