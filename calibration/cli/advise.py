"""potts-surrogate advise"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report


@command(options.SETTING)
def advise(
    start: Annotated[float | None, typer.Option(help="A product start: lambda_0 or m_0.")] = None,
    start_beta: Annotated[
        str | None, typer.Option(help="Start from the equilibrium at this beta, or u, c, s.")
    ] = None,
    epsilon: Annotated[float, typer.Option(help="The total-variation distance to reach.")] = 0.05,
    **shared: Any,
) -> Report:
    """Say whether a start mixes fast, how long to burn in, and which start to use instead."""
    found = calibration.advise(start=start, start_beta=start_beta, epsilon=epsilon, **shared)
    return Report.by_size(found, shared, digits=10)
