"""potts-surrogate verify"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report


@command(options.SETTING, options.REPLICAS)
def verify(
    offset: Annotated[
        float | None, typer.Option(help="c in the start. Default: the critical offset at this n.")
    ] = None,
    as_printed: options.AsPrinted = False,
    runs: options.Runs = 1000,
    max_steps: options.MaxSteps = 100_000,
    **shared: Any,
) -> Report:
    """Run the full chain from the calibrated start, and compare its split with equilibrium's."""
    found = calibration.verify(
        offset=offset, as_printed=as_printed, runs=runs, max_steps=max_steps, **shared
    )
    return Report.by_size(found, shared, offset=offset)
