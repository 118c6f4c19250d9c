"""Printing a command's results: a table, JSON or CSV, and a figure."""

import csv as csv_format
import json as json_format
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

from calibration.results import plain, readable

SCHEMA_VERSION = 1
Record: TypeAlias = Mapping[str, Any]


def report(
    parameters: Record,
    results: Sequence[Record],
    summary: Record | None = None,
    *,
    json: bool,
    csv: bool,
    plot: Path | None,
    draw: Callable[[Any], object],
    table: Sequence[Record] | None = None,
    digits: int = 6,
) -> None:
    """Print `results`, and save to `plot` what draw(ax) draws.

    `table` replaces the results in the table and the CSV, for results that hold long arrays.
    """
    rows = results if table is None else table
    try:
        if json:
            _print_json(parameters, results, summary or {})
        elif csv:
            _print_csv([_flat(plain(row)) for row in rows])
        else:
            _print_table(parameters, [_flat(row) for row in rows], summary or {}, digits)
    finally:  # a closed pipe, as under `| head`, must not cost the figure
        if plot is not None:
            _save(draw, plot)


def _flat(row: Record) -> Record:
    """Nested records as columns of their own."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, Mapping):
            flat.update({f"{name}.{key}": item for key, item in _flat(value).items()})
        else:
            flat[name] = value
    return flat


def _columns(rows: Sequence[Record]) -> list[str]:
    return list({name: None for row in rows for name in row})


def _print_json(parameters: Record, results: Sequence[Record], summary: Record) -> None:
    document = {
        "schema_version": SCHEMA_VERSION,
        "version": version("potts-surrogate"),
        "parameters": parameters,
        "results": results,
        "summary": summary,
    }
    print(json_format.dumps(plain(document), allow_nan=False))


def _print_csv(rows: Sequence[Record]) -> None:
    writer = csv_format.DictWriter(sys.stdout, _columns(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def _print_table(parameters: Record, rows: Sequence[Record], summary: Record, digits: int) -> None:
    """Cells are never cut or wrapped, since half a number misleads."""
    names = _columns(rows)
    lines = [names, *([readable(row.get(name), digits) for name in names] for row in rows)]
    if len(rows) < len(names):  # few long records read best as columns
        lines = [list(column) for column in zip(*lines, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(readable({k: v for k, v in parameters.items() if v is not None}, digits), end="\n\n")
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if summary:
        print("", *(f"{k}: {readable(v, digits)}" for k, v in summary.items()), sep="\n")


def _save(draw: Callable[[Any], object], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.0, 4.4), layout="constrained")
    draw(figure.subplots())
    figure.savefig(path, dpi=150)
