"""The options that the commands share. The library checks their values."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer

from calibration.chains.protocol import LARGEST_N
from surrogate.checks import choice, require, whole_number

PLOT_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg")


def whole_number_option(
    *names: str, help: str, low: int = 0, high: float = math.inf
) -> typer.models.OptionInfo:
    """An integer option that also takes 1e8."""

    def parse(text: str) -> int:
        try:
            return whole_number("it", text, low, high)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(*names, parser=parse, metavar="INTEGER", help=help)


def _writable_plot(path: Path | None) -> Path | None:
    """Checked before the run, so that a slip here does not cost its result."""
    if path is not None:
        choice("the ending of --plot", path.suffix, PLOT_FORMATS)
        writable = os.access(path if path.exists() else path.parent, os.W_OK)
        require(writable and path.parent.is_dir(), f"--plot: cannot write to {path}")
    return path


def _only_format(context: typer.Context, chosen: bool) -> bool:
    both = chosen and (context.params.get("json") or context.params.get("csv"))
    require(not both, "--json and --csv cannot be given together")
    return chosen


DynamicsName = Annotated[str, typer.Option("--dynamics", help="cm, sw or glauber.")]
Q = Annotated[float, typer.Option("-q", help="The number of colours; real for CM.")]
Sizes = Annotated[
    list[int],
    whole_number_option(
        "-n", low=1, high=LARGEST_N, help="Vertices, such as 1e8. Repeat for several."
    ),
]
Beta = Annotated[str, typer.Option("--beta", help="A number, or the threshold u, c or s.")]
BetaOffset = Annotated[
    float, typer.Option("--beta-offset", help="b in beta_c + b/n or beta_u + b/n^(2/3).")
]
StartFrom = Annotated[
    str | None, typer.Option("--start-from", help="For SW: graph (the default) or spins.")
]
Convention = Annotated[
    str | None,
    typer.Option(
        "--convention",
        help="linear (default for CM and SW), exponential (default for Glauber) or self-counting.",
    ),
]
AsPrinted = Annotated[
    bool, typer.Option("--as-printed", help="Use the paper's wrong formulas, for comparison.")
]
Runs = Annotated[int, whole_number_option("--runs", low=1, help="Independent runs.")]
Seed = Annotated[int | None, whole_number_option("--seed", help="Drawn and reported if left out.")]
Workers = Annotated[int | None, whole_number_option("--workers", low=1, help="Default: all cores.")]
Json = Annotated[bool, typer.Option("--json", callback=_only_format, help="Print one JSON object.")]
Csv = Annotated[bool, typer.Option("--csv", callback=_only_format, help="Print CSV.")]
Plot = Annotated[
    Path | None,
    typer.Option("--plot", dir_okay=False, callback=_writable_plot, help="Save a figure here."),
]
