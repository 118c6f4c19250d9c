"""potts-surrogate couple"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report

SUMMARY = ("rate", "slope", "slope_interval", "growth_interval", "constant", "holds", "verdict")


@command(options.SETTING, options.REPLICAS)
def couple(
    n: Annotated[
        list[int] | None,
        options.whole_number_option(
            "-n", low=2, help="Repeat for a ladder. Default: 1e5 to 1e10; Glauber, 1e4 to 1e6."
        ),
    ] = None,
    steps: Annotated[
        float | None, typer.Option(help="The horizon. Default: 10 steps, or 1 sweep.")
    ] = None,
    window: Annotated[
        float | None, typer.Option(help="Stop at this many sqrt(n) from the saddle.")
    ] = None,
    offset: Annotated[float, typer.Option(help="c in the start lambda* + c/sqrt(n).")] = 0.0,
    constant: Annotated[
        float | None, typer.Option(help="C in the exceedance P(error > C log n/sqrt(n)).")
    ] = None,
    as_printed: options.AsPrinted = False,
    runs: options.Runs = 200,
    **shared: Any,
) -> Report:
    """Couple the true chain with its surrogate, and test the error's rate log n/sqrt(n)."""
    found = calibration.couple(
        n=n or None,
        steps=steps,
        window=window,
        offset=offset,
        constant=constant,
        as_printed=as_printed,
        runs=runs,
        **shared,
    )
    summary = {name: getattr(found, name) for name in SUMMARY}
    report = Report.of_rows(found, found.parameters, summary, digits=4)
    report.results = [
        row | {"horizons": found.horizons, "exceedance_by_horizon": shares}
        for row, shares in zip(report.results, found.exceedance_by_horizon, strict=True)
    ]
    return report
