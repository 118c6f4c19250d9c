"""potts-surrogate calibrate"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report


@command(options.SETTING, options.REPLICAS)
def calibrate(
    tolerance: Annotated[
        float, typer.Option(help="The 95% half-width of the probability of ending ordered.")
    ] = 0.01,
    max_steps: options.MaxSteps = 100_000,
    **shared: Any,
) -> Report:
    """Find the start from which the true chain splits between the phases as equilibrium does."""
    found = calibration.calibrate(tolerance=tolerance, max_steps=max_steps, **shared)
    return Report.by_size(found, shared, digits=10)
