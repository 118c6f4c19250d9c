"""potts-surrogate theorems"""

import textwrap
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report
from calibration.formats import Row
from surrogate.checks import require


@command(options.REPLICAS)
def theorems(
    q: Annotated[float, typer.Option("-q", help="Above 2. If it is not whole, only CM is run.")],
    dynamics: Annotated[
        list[str] | None,
        typer.Option(help="Only cm, sw, glauber, or a subclass in FILE.py:NAME. Repeat."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Only the statements that begin so, such as 1.3 or GSV. Repeat."),
    ] = None,
    as_printed: options.AsPrinted = False,
    **shared: Any,
) -> Report:
    """Test every case of both papers' theorems on the true chains, in a few minutes."""
    require(all(map(str.strip, only or [])), "--only needs the beginning of a statement")
    found = calibration.theorems(
        q, dynamics=dynamics or None, only=only or None, as_printed=as_printed, **shared
    )
    parameters = found.parameters | {"only": only or None}
    report = Report.of_rows(found, parameters, {"all_hold": found.all_hold})
    report.layout = _paragraphs
    return report


def _paragraphs(rows: Sequence[Row], digits: int) -> str:
    """The claims are sentences, which no table has room for."""
    from calibration.experiments.theorems.theorems import VERDICTS

    paragraphs = []
    for row in rows:
        lines = [f"{row['statement']}, {row['dynamics']}: {VERDICTS[row['holds']]}"]
        for name in ("claim", "measured", "reason"):
            label = f"  {name:10}"
            lines += textwrap.wrap(row[name], 100, initial_indent=label, subsequent_indent=" " * 12)
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)
