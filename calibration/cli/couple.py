"""potts-surrogate couple"""

from typing import Annotated

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report

BY_SIZE = (
    *("n", "median_error", "q90_error", "mean_error", "standard_error", "scaled_error"),
    *("exceedance", "chain_to_intermediate", "intermediate_to_surrogate"),
    *("least_mean_error", "least_exceedance", "uncoupled", "undecided", "judged"),
)
SUMMARY = ("rate", "slope", "slope_interval", "growth_interval", "constant", "holds", "verdict")


def couple(
    q: options.Q,
    dynamics: options.DynamicsName = "cm",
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
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    start_from: options.StartFrom = None,
    convention: options.Convention = None,
    runs: options.Runs = 200,
    seed: options.Seed = None,
    workers: options.Workers = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Couple the true chain with its surrogate, and test the error's rate log n/sqrt(n)."""
    result = calibration.couple(
        dynamics,
        q=q,
        n=n or None,
        steps=steps,
        window=window,
        offset=offset,
        runs=runs,
        beta=beta,
        beta_offset=beta_offset,
        convention=convention,
        start_from=start_from,
        as_printed=as_printed,
        constant=constant,
        rng=seed,
        workers=workers,
    )
    fields = result.to_dict()
    table = [{"q": q} | {key: fields[key][i] for key in BY_SIZE} for i in range(len(result.n))]
    results = [
        row | {"horizons": fields["horizons"], "exceedance_by_horizon": shares}
        for row, shares in zip(table, fields["exceedance_by_horizon"], strict=True)
    ]
    summary = {key: fields[key] for key in SUMMARY}
    report(
        result.parameters,
        results,
        summary,
        json=json,
        csv=csv,
        plot=plot,
        draw=result.plot,
        table=table,
        digits=4,
    )
