"""potts-surrogate constants"""

from typing import Annotated, Any

import typer

import calibration
from calibration.chains.protocol import LARGEST_N
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report, without
from surrogate.checks import require

DIGITS = 10


@command()
def constants(
    context: typer.Context,
    q: Annotated[
        list[float] | None, typer.Option("-q", help="From 2.001 to 1000. Repeat for several.")
    ] = None,
    n: Annotated[
        list[int] | None,
        options.whole_number_option(
            "-n", low=1, high=LARGEST_N, help="Print the starts for this n too. Repeat for several."
        ),
    ] = None,
    dynamics: Annotated[
        str | None,
        typer.Option("--dynamics", help="Only this one: cm, sw, glauber, or FILE.py:NAME."),
    ] = None,
    convention: options.Convention = None,
    as_printed: options.AsPrinted = False,
) -> Report:
    """Print the thresholds, the saddle, the phase weights and the critical offsets."""
    given: dict[str, Any] = {"convention": convention, "as_printed": as_printed}
    parameters = {"q": q or None, "n": n or None} | given
    sizes: list[Any] = n or [None]
    found: list[Any]
    if dynamics is None:
        require(bool(q), "give -q, or a --dynamics that has its own number of colours")
        found = [calibration.constants(q, n=size, **given) for size in sizes]
        summary = {"conventions": found[0].conventions}
    else:
        require(context.params["plot"] is None, "the constants of one --dynamics make no figure")
        colours: list[Any] = q or [None]
        found = [
            calibration.constants(each, dynamics=dynamics, n=size, **given)
            for size in sizes
            for each in colours
        ]
        summary = {"convention": found[0].parameters["convention"]}
        parameters |= {"dynamics": found[0].parameters["dynamics"]}
    rows = without([row for each in found for row in each.rows()], ["note"])
    results, table = [row | summary for row in rows], without(rows, [] if n else ["n", "start"])
    if notes := [each.note for each in found if each.note]:
        summary = summary | {"note": "; ".join(notes)}
    return Report(parameters, results, summary, results, table, found[0].plot, DIGITS)
