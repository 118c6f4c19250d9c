"""The `potts-surrogate` command."""

import sys

import typer

from calibration.cli.advise import advise
from calibration.cli.calibrate import calibrate
from calibration.cli.constants import constants
from calibration.cli.couple import couple
from calibration.cli.fit import fit
from calibration.cli.mixing import mixing
from calibration.cli.simulate import simulate
from calibration.cli.verify import verify
from calibration.cli.weights import weights

app = typer.Typer(
    help="Mean-field Potts dynamics near the saddle: constants, exact simulation and checks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (constants, simulate, verify, couple, weights, calibrate, fit, advise, mixing):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="potts-surrogate")
    except ValueError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
