"""Reading a user's paths and exits from .npy or text files."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require

SIDES = {"left": -1, "disordered": -1, "false": -1, "right": 1, "ordered": 1, "true": 1}
NUMERIC = re.compile(r"[-+]?(\.?\d|nan$|inf$)")  # a line with such a cell is no title or header
RECORD = ("run", "time", "order_parameter")  # the columns of simulate --csv


def read_paths(path: Path, every: float | None) -> tuple[NDArray, float | None]:
    """A row for each run, and the time between its values if that is given or recorded."""
    names, table = _read(path, {})
    if not set(RECORD) <= set(names):
        require(
            not _counts_up(table[:, 0]),
            f"the first column of {path} counts the rows: give one row for each run, no index",
        )
        return table[int(_counts_up(table[0])) :], every  # a header of times looks like a run
    run, time, values = (table[:, names.index(name)] for name in RECORD)
    times, order = np.unique(time), np.lexsort((time, run))
    require(
        np.array_equal(time[order], np.tile(times, len(np.unique(run)))),
        f"{path} is ragged: each run must have one value at each time, and all one n",
    )
    step = float(times[-1]) / max(len(times) - 1, 1)
    require(
        np.allclose(times, step * np.arange(len(times)), rtol=0, atol=step / 20),
        f"the times in {path} must be evenly spaced from 0",
    )
    require(
        every is None or abs(every - step) < 1e-3 * step,
        f"--every is {every}, but the times in {path} are {step:g} apart",
    )
    return values[order].reshape(-1, len(times)), step


def read_exits(path: Path) -> tuple[NDArray, NDArray]:
    """The columns named start and side, or else the only two."""
    names, table = _read(path, SIDES | {"undecided": 0})
    if {"start", "side"} <= set(names):
        return table[:, names.index("start")], table[:, names.index("side")]
    require(
        table.shape[1] == 2,
        f"{path} must have two columns, or ones named start and side; got {table.shape[1]} columns",
    )
    return table[:, 0], table[:, 1]


def _read(path: Path, words: Mapping[str, int]) -> tuple[list[str], NDArray]:
    """The header's names, if there is one, and the numbers below it."""
    try:
        if path.suffix.lower() == ".npy":
            table = np.atleast_2d(np.load(path))
            require(
                table.size > 0 and table.ndim == 2, f"it is empty or not a table: {table.shape}"
            )
            return [], table
        text = path.read_text(encoding="utf-8-sig")
    except (ValueError, EOFError, OSError) as problem:
        raise ValueError(f"{path} is unreadable as UTF-8 text or .npy: {problem}") from None

    lines = {i: line for i, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"')}
    sample = "".join([line for line in lines.values() if line[0] != "#"][-2:])
    delimiter = next((mark for mark in ";\t," if mark in sample), " ")
    names: list[str] = []
    rows: list[list[float]] = []
    for number, line in lines.items():
        trimmed = line.rstrip(delimiter + " ").lstrip("# ")
        cells = next(csv.reader([trimmed], delimiter=delimiter, skipinitialspace=True), [])
        cells = [cell.strip().lower().replace("−", "-") for cell in cells]
        row = [words.get(cell, _number(cell)) for cell in cells]
        if line[0] == "#" or not (rows or any(map(NUMERIC.match, cells))):
            names = names if rows else cells
            continue
        if None in row:
            cell = f"{cells[row.index(None)]!r:.40}"
            raise ValueError(f"{path}: line {number} holds {cell}, not a number such as 1234.5")
        require(
            not rows or len(row) == len(rows[0]),
            f"{path} is ragged: line {number} has {len(row)} values, unlike the lines before it",
        )
        rows.append([value for value in row if value is not None])
    require(len(rows) > 0, f"{path} is empty: it has no row of numbers")
    return names if len(names) == len(rows[0]) else [], np.array(rows, dtype=float)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _counts_up(values: NDArray) -> bool:
    """Whether these are labels, such as 0, 1, 2, …, rather than data."""
    if len(values) < 3 or values.dtype.kind not in "iuf":
        return False
    steps = np.diff(values)
    return bool(values[0] in (0, 1) and steps[0] > 0 and np.allclose(steps, steps[0]))
