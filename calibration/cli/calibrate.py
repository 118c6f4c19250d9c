"""potts-surrogate calibrate"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.sizes import by_size
from surrogate.seeds import seed_of


def calibrate(
    q: options.Q,
    n: options.Sizes,
    dynamics: options.DynamicsName = "cm",
    tolerance: Annotated[
        float, typer.Option(help="The 95% half-width of the probability of ending ordered.")
    ] = 0.01,
    max_steps: Annotated[
        int,
        options.whole_number_option("--max-steps", low=1, help="The longest that a run may be."),
    ] = 100_000,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    convention: options.Convention = None,
    start_from: options.StartFrom = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Find the start from which the true chain splits between the phases as equilibrium does."""
    seed = seed_of(seed)
    found = [
        calibration.calibrate(
            dynamics,
            q=q,
            n=size,
            tolerance=tolerance,
            max_steps=max_steps,
            beta=beta,
            beta_offset=beta_offset,
            convention=convention,
            start_from=start_from,
            rng=seed,
            workers=workers,
        )
        for size in n
    ]
    parameters, results = by_size(found, beta=beta, beta_offset=beta_offset)
    report(parameters, results, json=json, csv=csv, plot=plot, draw=found[-1].plot, digits=10)
