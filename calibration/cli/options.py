"""The options that the commands share. The library checks their values."""

import math
import os
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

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


def one_model(model: str | None, dynamics: Any) -> Any:
    """The measure that --model or --dynamics names."""
    require(model is None or dynamics is None, "give --model or --dynamics, not both")
    return next(given for given in (model, dynamics, "potts") if given is not None)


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


DynamicsName = Annotated[
    str, typer.Option("--dynamics", help="cm, sw, glauber, or your own as FILE.py:NAME.")
]
Model = Annotated[
    str | None, typer.Option("--model", help="potts (the default) or random-cluster.")
]
InPlaceOfModel = Annotated[
    str | None,
    typer.Option("--dynamics", help="In place of --model: cm, sw, glauber, or FILE.py:NAME."),
]
Q = Annotated[
    float | None,
    typer.Option("-q", help="The number of colours; real for CM. A MeanField knows its own."),
]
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
MaxSteps = Annotated[
    int, whole_number_option("--max-steps", help="The longest that a run may take to settle.")
]
Seed = Annotated[int | None, whole_number_option("--seed", help="Drawn and reported if left out.")]
Workers = Annotated[int | None, whole_number_option("--workers", low=1, help="Default: all cores.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Json = Annotated[bool, typer.Option("--json", callback=_only_format, help="Print one JSON object.")]
Csv = Annotated[bool, typer.Option("--csv", callback=_only_format, help="Print CSV.")]
Plot = Annotated[
    Path | None,
    typer.Option("--plot", dir_okay=False, callback=_writable_plot, help="Save a figure here."),
]


def _option(keyword: str, kind: object, default: object = None) -> Parameter:
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


# The groups that commands take whole. Each option has the name of the library's keyword.
SETTING = (
    _option("dynamics", DynamicsName, "cm"),
    _option("q", Q),
    _option("n", Sizes, Parameter.empty),
    _option("beta", Beta, "c"),
    _option("beta_offset", BetaOffset, 0.0),
    _option("convention", Convention),
    _option("start_from", StartFrom),
)
REPLICAS = _option("rng", Seed), _option("workers", Workers), _option("executor", Scheduler)
OUTPUT = _option("json", Json, False), _option("csv", Csv, False), _option("plot", Plot)
