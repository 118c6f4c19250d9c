"""potts-surrogate advise"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.sizes import by_size


def advise(
    q: options.Q,
    n: options.Sizes,
    dynamics: options.DynamicsName = "cm",
    start: Annotated[float | None, typer.Option(help="A product start: lambda_0 or m_0.")] = None,
    start_beta: Annotated[
        str | None, typer.Option(help="Start from the equilibrium at this beta, or u, c, s.")
    ] = None,
    epsilon: Annotated[float, typer.Option(help="The total-variation distance to reach.")] = 0.05,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    convention: options.Convention = None,
    start_from: options.StartFrom = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Say whether a start mixes fast, how long to burn in, and which start to use instead."""
    found = [
        calibration.advise(
            dynamics,
            q=q,
            n=size,
            start=start,
            start_beta=start_beta,
            epsilon=epsilon,
            beta=beta,
            beta_offset=beta_offset,
            convention=convention,
            start_from=start_from,
        )
        for size in n
    ]
    parameters, results = by_size(found, beta=beta, beta_offset=beta_offset)
    reasons = {f"n = {row['n']}": row["reason"] for row in results}
    table = [{key: row[key] for key in row if key != "reason"} for row in results]
    report(
        parameters,
        results,
        reasons,
        json=json,
        csv=csv,
        plot=plot,
        draw=found[-1].plot,
        table=results if csv else table,
        digits=10,
    )
