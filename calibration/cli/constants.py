"""potts-surrogate constants"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report
from calibration.results import rows_of

NEED_INTEGER_Q = ("c_sw", "c_sw_spins", "c_glauber")


@command()
def constants(
    q: Annotated[list[float], typer.Option("-q", help="From 2.001 to 1000. Repeat for several.")],
    convention: options.Convention = None,
    as_printed: options.AsPrinted = False,
) -> Report:
    """Print the thresholds, the saddle, the phase weights and the critical offsets."""
    found = calibration.constants(q, convention=convention, as_printed=as_printed)
    columns = found.to_dict()
    summary = {"conventions": columns.pop("conventions")}
    del columns["as_printed"]
    rows = rows_of(columns)
    for row in rows:
        if not row["q"].is_integer():
            row.update(dict.fromkeys(NEED_INTEGER_Q))
    results = [row | {"n": None} | summary for row in rows]
    parameters = {"q": q, "convention": convention, "as_printed": as_printed}
    return Report(parameters, results, summary, results, rows, found.plot, digits=10)
