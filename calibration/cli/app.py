"""The `potts-surrogate` command."""

import sys

import typer

from calibration.cli.constants import constants
from calibration.cli.mixing import mixing
from calibration.cli.simulate import simulate
from calibration.cli.verify import verify

app = typer.Typer(
    help="Mean-field Potts dynamics near the saddle: constants, exact simulation and checks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (constants, simulate, verify, mixing):
    app.command()(command)


@app.callback()
def _group() -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="potts-surrogate")
    except ValueError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
