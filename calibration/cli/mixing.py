"""potts-surrogate mixing"""

from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.output import report
from calibration.cli.starts import START_HELP, parsed_start
from surrogate.seeds import seed_of

CURVES = ("times", "distance")


def mixing(
    q: options.Q,
    n: options.Sizes,
    dynamics: options.DynamicsName = "sw",
    beta: options.Beta = "c",
    beta_offset: options.BetaOffset = 0.0,
    exact: Annotated[
        bool, typer.Option("--exact", help="Mixing time and gap of the exact operator, at small n.")
    ] = False,
    distance: Annotated[
        bool, typer.Option("--distance", help="The order parameter's distance from equilibrium.")
    ] = False,
    start: Annotated[str | None, typer.Option("--start", help=START_HELP)] = None,
    steps: Annotated[float | None, typer.Option("--steps", help="The length of a curve.")] = None,
    epsilon: Annotated[float | None, typer.Option("--epsilon", help="Default: 0.25.")] = None,
    max_steps: Annotated[
        int | None, options.whole_number_option("--max-steps", low=1, help="Cap on a passage.")
    ] = None,
    as_printed: options.AsPrinted = False,
    start_from: options.StartFrom = None,
    convention: options.Convention = None,
    runs: Annotated[
        int | None,
        options.whole_number_option("--runs", low=2, help="Default: 200; 1000 with --distance."),
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
) -> None:
    """Measure mixing: passage times and their growth in n, or distances from equilibrium."""
    given = {"start": None if start is None else parsed_start(start), "steps": steps}
    given |= {"epsilon": epsilon, "max_steps": max_steps}
    given |= {"as_printed": as_printed or None, "start_from": start_from, "convention": convention}
    if not exact:
        given |= {"runs": runs, "rng": seed_of(seed), "workers": workers}
    chosen = {name: value for name, value in given.items() if value is not None}
    chosen |= {"q": q, "beta": beta, "beta_offset": beta_offset}
    # The largest first, so that a size that is too large is refused before any work.
    sizes: list[Any] = sorted(set(n), reverse=True) if exact or distance else [n]
    results = [
        calibration.mixing(dynamics, n=size, exact=exact, distance=distance, **chosen)
        for size in sizes
    ]
    records = [result.to_dict() for result in results]
    parameters = {**records[0]["parameters"], "n": n, "exact": exact, "distance": distance}
    summary = {"note": records[0]["note"]}
    if exact or distance:
        parameters |= {"beta": beta, "beta_offset": beta_offset, "start": given["start"]}
        parameters |= {"steps": steps, "as_printed": as_printed}
        rows = [_row(records[sizes.index(size)]) for size in n]
    else:
        columns = {k: v for k, v in records[0].items() if isinstance(v, list)}
        rows = [{"q": q, **{k: v[i] for k, v in columns.items()}} for i in range(len(n))]
        summary = {**(records[0]["growth"] or {}), **summary}
    report(
        parameters,
        rows,
        summary,
        json=json,
        csv=csv,
        plot=plot,
        draw=lambda ax: [result.plot(ax) for result in reversed(results)],
        table=[{k: v for k, v in row.items() if k not in CURVES} for row in rows],
    )


def _row(record: dict[str, Any]) -> dict[str, Any]:
    setting = {name: record["parameters"][name] for name in ("q", "n", "beta", "start")}
    return {**setting, **{k: v for k, v in record.items() if k not in ("parameters", "note")}}
