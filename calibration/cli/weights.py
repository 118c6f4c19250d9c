"""potts-surrogate weights"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.sizes import by_size
from surrogate.checks import require

LAW = ("order_parameter", "probability")


def weights(
    q: options.Q,
    n: options.Sizes,
    model: Annotated[
        str | None, typer.Option("--model", help="potts (the default) or random-cluster.")
    ] = None,
    dynamics: Annotated[
        str | None, typer.Option("--dynamics", help="In place of --model: cm, sw or glauber.")
    ] = None,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    convention: options.Convention = None,
    start_from: options.StartFrom = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Print the weight xi_n of the disordered phase; --json adds the law of the order parameter."""
    require(model is None or dynamics is None, "give --model or --dynamics, not both")
    found = [
        calibration.weights(
            next(name for name in (model, dynamics, "potts") if name is not None),
            q=q,
            n=size,
            beta=beta,
            beta_offset=beta_offset,
            convention=convention,
            start_from=start_from,
        )
        for size in n
    ]
    parameters, results = by_size(found, beta=beta, beta_offset=beta_offset)
    report(
        parameters,
        results,
        json=json,
        csv=csv,
        plot=plot,
        draw=lambda ax: [result.plot(ax) for result in found],
        table=[{key: row[key] for key in row if key not in LAW} for row in results],
        digits=10,
    )
