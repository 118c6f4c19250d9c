"""What a command prints: a table, JSON or CSV, and a figure."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from calibration.formats import Row, column_names, flat, plain, readable, text_table

SCHEMA_VERSION = 1
SENTENCES = ("verdict", "reason", "note")  # too long for a cell, so they stand under the table


@dataclass
class Report:
    """`results` go into JSON whole. `data` are the rows of CSV, and `table` those for people."""

    parameters: Row
    results: Sequence[Row]
    summary: Row
    data: Iterable[Row]
    table: Iterable[Row]
    draw: Callable[[Any], object]
    digits: int = 6  # of a number without an error
    layout: Callable[[Sequence[Row], int], str] = text_table

    @classmethod
    def by_size(
        cls,
        found: Sequence[Any],
        options: Mapping[str, Any],
        *,
        own: Collection[str] = (),
        arrays: Collection[str] = (),
        digits: int = 6,
        **typed: Any,
    ) -> Report:
        """A row for each of an experiment's `Results`. Only JSON has the fields named `arrays`.

        β, and any other option whose value depends on n, is reported as it was `typed`. The
        parameters named `own` get a column, as β does.
        """
        typed |= {name: options[name] for name in ("n", "beta", "beta_offset")}
        results = [each.record() | {key: each.parameters[key] for key in own} for each in found]
        data = without(results, {*arrays, *_array_names(results)})
        table = [each.rounded(row) for each, row in zip(found, data, strict=True)]
        said = {f"n = {row['n']}": row[key] for row in results for key in SENTENCES if key in row}
        draw = found[0].plot if len(found) == 1 else found.plot  # type: ignore[attr-defined]
        parameters = found[0].parameters | typed
        return cls(parameters, results, said, data, without(table, SENTENCES), draw, digits)

    @classmethod
    def of_rows(cls, found: Any, parameters: Row, summary: Row, digits: int = 6) -> Report:
        """The rows of one result that spans several n, or several cases."""
        results = [{"q": parameters["q"]} | row for row in found.rows()]
        table = [found.rounded(row) for row in results]
        return cls(parameters, results, summary, results, table, found.plot, digits)

    def print_json(self) -> None:
        document = {
            "schema_version": SCHEMA_VERSION,
            "version": package_version(),
            "parameters": self.parameters,
            "results": self.results,
            "summary": self.summary,
        }
        print(json.dumps(plain(document), allow_nan=False))

    def print_csv(self) -> None:
        rows = [flat(plain(row)) for row in self.data]
        writer = csv.DictWriter(sys.stdout, column_names(rows), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)

    def print_table(self) -> None:
        given = {name: value for name, value in self.parameters.items() if value is not None}
        print(readable(given, self.digits), end="\n\n")
        print(self.layout([flat(row) for row in self.table], self.digits))
        if self.summary:
            print()
        for name, value in self.summary.items():
            print(f"{name}: {readable(value, self.digits)}")

    def save_figure(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.0, 4.4), layout="constrained")
        self.draw(figure.subplots())
        figure.savefig(path, dpi=150)


def package_version() -> str:
    from importlib.metadata import version  # slow to import, and a table does not need it

    return version("potts-surrogate")


def _array_names(rows: Sequence[Row]) -> set[str]:
    return {k for row in rows for k, v in row.items() if isinstance(v, np.ndarray) and v.ndim > 0}


def without(rows: Sequence[Row], names: Collection[str]) -> list[Row]:
    return [{name: value for name, value in row.items() if name not in names} for row in rows]
