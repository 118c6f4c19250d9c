"""potts-surrogate mixing"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report
from calibration.cli.starts import START_HELP, parsed_start


@command(options.SETTING, options.REPLICAS)
def mixing(
    dynamics: options.DynamicsName = "sw",
    exact: Annotated[
        bool, typer.Option("--exact", help="Mixing time and gap of the exact operator, at small n.")
    ] = False,
    distance: Annotated[
        bool, typer.Option("--distance", help="The order parameter's distance from equilibrium.")
    ] = False,
    start: Annotated[str | None, typer.Option("--start", help=START_HELP)] = None,
    method: Annotated[
        str | None, typer.Option(help="waiting, shooting or predicted. Default: the cheapest.")
    ] = None,
    steps: Annotated[float | None, typer.Option("--steps", help="The length of a curve.")] = None,
    epsilon: Annotated[float | None, typer.Option("--epsilon", help="Default: 0.25.")] = None,
    max_steps: Annotated[
        int | None, options.whole_number_option("--max-steps", low=1, help="Cap on a passage.")
    ] = None,
    as_printed: options.AsPrinted = False,
    runs: Annotated[
        int | None,
        options.whole_number_option("--runs", low=2, help="Default: 200; 1000 with --distance."),
    ] = None,
    **shared: Any,
) -> Report:
    """Measure mixing: passage times and their growth in n, or distances from equilibrium."""
    mode = {"exact": exact, "distance": distance}
    curve = {"start": None if start is None else parsed_start(start), "steps": steps}
    own = {"method": method, "epsilon": epsilon, "max_steps": max_steps, "runs": runs}
    given = shared | curve | own | {"as_printed": as_printed or None}
    # Each mode has its own keywords and defaults, so only what was given goes on.
    unused = ("runs", "rng", "workers", "executor") if exact else ()  # the operator runs no chain
    keywords = {k: v for k, v in given.items() if v is not None and k not in unused}
    found: Any = calibration.mixing(dynamics, exact=exact, distance=distance, **keywords)
    if exact or distance:
        report = Report.by_size(found, shared, own=["start"])
        report.parameters |= mode | curve | {"as_printed": as_printed}
        report.summary = {"note": found[0].note}
        return report
    summary = (found.to_dict()["growth"] or {}) | {"note": found.note}
    return Report.of_rows(found, found.parameters | {"n": shared["n"]} | mode, summary)
