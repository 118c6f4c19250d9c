"""potts-surrogate fit"""

from pathlib import Path
from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report
from surrogate.checks import require


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=f"A .npy or CSV file: {help}")


@command(options.SETTING)
def fit(
    n: Annotated[
        int | None,
        options.whole_number_option("-n", low=1, help="Leave out if the data are rescaled."),
    ] = None,
    paths: Annotated[
        Path | None,
        _file("the order parameter, a row for each run, or what simulate --csv prints."),
    ] = None,
    exits: Annotated[
        Path | None, _file("rows start, side (-1, +1, and 0 for undecided; or 0, 1).")
    ] = None,
    every: Annotated[
        float | None, typer.Option(help="The time between the values of a path. Default: 1.")
    ] = None,
    window: Annotated[float | None, typer.Option(help="Use a path until |Z| is this.")] = None,
    ordered_probability: Annotated[
        float | None, typer.Option(help="The split to find the offset for. Default: 1 - xi_n.")
    ] = None,
    **shared: Any,
) -> Report:
    """Estimate the growth and noise from your own paths, or the critical offset from exits."""
    require((paths is None) != (exits is None), "give exactly one of --paths and --exits")
    # These bring in pandas and SciPy, which --help and the other commands should not wait for.
    from calibration.cli.saved_runs import read_exits, read_paths
    from calibration.dynamics import offers, resolve

    data: dict[str, Any] = {"n": n, "every": 1 if every is None else every}
    if paths is not None:
        counts = offers(resolve(shared["dynamics"]), "surrogate_coordinate")
        data = read_paths(paths, n, every, counts)
    if exits is not None:
        data |= read_exits(exits)
    found = calibration.fit(
        window=window, ordered_probability=ordered_probability, **data, **shared
    )
    parameters = found.parameters | {"file": str(paths or exits)}
    summary, rows = {"observations": found.observations}, found.rows()
    table = [found.rounded(row) for row in rows]
    return Report(parameters, [found.record()], summary, rows, table, found.plot)
