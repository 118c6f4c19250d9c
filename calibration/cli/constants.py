"""potts-surrogate constants"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report

NEED_INTEGER_Q = ("c_sw", "c_sw_spins", "c_glauber")


def constants(
    q: Annotated[list[float], typer.Option("-q", help="From 2.001 to 1000. Repeat for several.")],
    convention: options.Convention = None,
    as_printed: options.AsPrinted = False,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Print the thresholds, the saddle, the phase weights and the critical offsets."""
    table = calibration.constants(q, convention=convention, as_printed=as_printed)
    columns = table.to_dict()
    conventions = columns.pop("conventions")
    del columns["as_printed"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for row in rows:
        if not row["q"].is_integer():
            row.update(dict.fromkeys(NEED_INTEGER_Q))
    results = [{**row, "n": None, "conventions": conventions} for row in rows]
    parameters = {"q": q, "convention": convention, "as_printed": as_printed}
    summary = {"conventions": conventions}
    report(
        parameters,
        results,
        summary,
        json=json,
        csv=csv,
        plot=plot,
        draw=table.plot,
        table=results if csv else rows,
        digits=10,
    )
