"""The `potts-surrogate` command."""

import io
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from calibration.cli.advise import advise
from calibration.cli.calibrate import calibrate
from calibration.cli.constants import constants
from calibration.cli.couple import couple
from calibration.cli.fit import fit
from calibration.cli.mixing import mixing
from calibration.cli.report import package_version
from calibration.cli.sample import sample
from calibration.cli.simulate import simulate
from calibration.cli.theorems import theorems
from calibration.cli.verify import verify
from calibration.cli.weights import weights

COMMANDS = (
    constants,
    verify,
    advise,
    calibrate,
    theorems,
    simulate,
    sample,
    weights,
    mixing,
    couple,
    fit,
)
BAD_INPUT, SYSTEM_FAULT = 2, 1  # exit statuses

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print("potts-surrogate", package_version())
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Mean-field Potts dynamics near the saddle: constants, exact simulation and checks."""


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a code page such as cp1252 has no ξ or √
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="potts-surrogate")
    except ValueError as error:
        _fail(error, BAD_INPUT)
    except OSError as error:
        with suppress(OSError):  # what a full disk has left unwritten would fail again at exit
            sys.stdout.close()
        _fail(error, SYSTEM_FAULT)


def _fail(error: Exception, status: int) -> NoReturn:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(status)
