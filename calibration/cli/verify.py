"""potts-surrogate verify"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.scheduler import Scheduler, executor_at
from calibration.cli.sizes import by_size
from surrogate.seeds import seed_of


def verify(
    q: options.Q,
    n: options.Sizes,
    dynamics: options.DynamicsName = "cm",
    offset: Annotated[float | None, typer.Option(help="c in the start. Default: c*.")] = None,
    as_printed: options.AsPrinted = False,
    runs: options.Runs = 1000,
    max_steps: Annotated[
        int, options.whole_number_option("--max-steps", help="Longer runs count as undecided.")
    ] = 100_000,
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    start_from: options.StartFrom = None,
    convention: options.Convention = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Run the full chain from the calibrated start, and compare its split with equilibrium's."""
    seed = seed_of(seed)
    with executor_at(scheduler) as executor:
        found = [
            calibration.verify(
                dynamics,
                q=q,
                n=size,
                offset=offset,
                runs=runs,
                max_steps=max_steps,
                beta=beta,
                beta_offset=beta_offset,
                convention=convention,
                start_from=start_from,
                as_printed=as_printed,
                rng=seed,
                workers=workers,
                executor=executor,
            )
            for size in n
        ]
    parameters, results = by_size(found, beta=beta, beta_offset=beta_offset, offset=offset)
    table = [{key: value for key, value in row.items() if key != "verdict"} for row in results]
    report(
        parameters,
        results,
        {f"n = {row['n']}": row["verdict"] for row in results},
        json=json,
        csv=csv,
        plot=plot,
        draw=lambda ax: [result.plot(ax) for result in found],
        table=results if csv else table,
    )
