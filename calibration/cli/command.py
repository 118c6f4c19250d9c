"""What makes a function a command: it takes the shared options, and its report is printed."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from calibration.cli.dynamics_file import loaded
from calibration.cli.options import OUTPUT
from calibration.cli.report import Report
from calibration.cli.scheduler import cluster_at


def command(
    *groups: Sequence[inspect.Parameter],
) -> Callable[[Callable[..., Report]], Callable[..., None]]:
    """Add these groups of options to a function's own, which replace any of the same name.

    The function gets them as keywords for the library: a file's dynamics is loaded, and a
    scheduler's address has become an executor.
    """

    def decorate(function: Callable[..., Report]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(*, json: bool, csv: bool, plot: Path | None, **options: Any) -> None:
            report = _call(function, options)
            try:
                if json:
                    report.print_json()
                elif csv:
                    report.print_csv()
                else:
                    report.print_table()
                sys.stdout.flush()
            finally:  # a closed pipe, as under `| head`, must not cost the figure
                if plot is not None:
                    report.save_figure(plot)

        own = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        shared = [parameter for group in groups for parameter in group]
        merged = {parameter.name: parameter for parameter in (*shared, *own, *OUTPUT)}
        run.__signature__ = inspect.Signature(list(merged.values()))  # type: ignore[attr-defined]
        run.__annotations__ = {name: parameter.annotation for name, parameter in merged.items()}
        return run

    return decorate


def _call(function: Callable[..., Report], options: dict[str, Any]) -> Report:
    typed = options["dynamics"]
    options["dynamics"] = list(map(loaded, typed)) if isinstance(typed, list) else loaded(typed)
    from_file = options["dynamics"] != typed
    with ExitStack() as resources:
        if (address := options.get("executor")) is not None:
            options["executor"] = resources.enter_context(cluster_at(address))
        report = function(**options)
    if from_file:
        report.parameters["dynamics"] = typed  # as a rerun needs it
    return report
