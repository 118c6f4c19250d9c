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
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?[,;\t])")  # but not the #N/A of a spreadsheet
RECORD = ("run", "time", "order_parameter")  # the columns of simulate --csv


def read_paths(path: Path, every: float | None) -> tuple[NDArray, float | None]:
    """A row for each run, and the time between its values if that is given or recorded."""
    named, table = _read(path, RECORD, {})
    if not named:
        require(
            not _counts_up(table[:, 0]),
            f"the first column of {path} counts the rows: give one row for each run, no index",
        )
        return table[int(_counts_up(table[0])) :], every  # a header of times looks like a run
    run, time, values = table.T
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
    _, table = _read(path, ("start", "side"), SIDES | {"undecided": 0})
    require(
        table.shape[1] == 2,
        f"{path} must have two columns, or ones named start and side; got {table.shape[1]} columns",
    )
    return table[:, 0], table[:, 1]


def _read(path: Path, columns: tuple[str, ...], words: Mapping[str, int]) -> tuple[bool, NDArray]:
    """Whether a header names these columns, and the numbers in them, or else in all."""
    try:
        if path.suffix.lower() == ".npy":
            table = np.atleast_2d(np.load(path))
            require(
                table.size > 0 and table.ndim == 2, f"it is empty or not a table: {table.shape}"
            )
            return False, table
        text = path.read_text(encoding="utf-8-sig")
    except (ValueError, EOFError, OSError) as problem:
        raise ValueError(f"{path} is unreadable as UTF-8 text or .npy: {problem}") from None

    lines = {i: line for i, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"')}
    sample = "".join([line for line in lines.values() if not COMMENT.match(line)][-2:])
    delimiter = next((mark for mark in ";\t," if mark in sample), " ")
    places: list[int] = []
    rows: list[list[float]] = []
    for number, line in lines.items():
        trimmed, comment = line.rstrip(delimiter + " "), COMMENT.match(line)
        trimmed = trimmed.lstrip("# " if comment else " ")
        cells = next(csv.reader([trimmed], delimiter=delimiter, skipinitialspace=True), [])
        cells = [cell.strip().lower().replace("−", "-") for cell in cells]
        if comment or not (rows or any(map(NUMERIC.match, cells))):
            if not rows and set(columns) <= set(cells):
                places = [cells.index(name) for name in columns]
            continue
        if len(cells) <= max(places, default=0) or (
            rows and not places and len(cells) != len(rows[0])
        ):
            raise ValueError(f"{path} is ragged: line {number} has {len(cells)} values")
        cells = [cells[place] for place in places] or cells
        rows.append([words[c] if c in words else _number(c, path, number) for c in cells])
    require(len(rows) > 0, f"{path} is empty: it has no row of numbers")
    return bool(places), np.array(rows, dtype=float)


def _number(cell: str, path: Path, line: int) -> float:
    try:
        return float(cell)
    except ValueError:
        message = f"{path}: line {line} holds {cell!r:.40}, not a number such as 1234.5"
        raise ValueError(message) from None


def _counts_up(values: NDArray) -> bool:
    """Whether these are labels, such as 0, 1, 2, …, rather than data."""
    if len(values) < 3 or values.dtype.kind not in "iuf":
        return False
    steps = np.diff(values)
    return bool(values[0] in (0, 1) and steps[0] > 0 and np.allclose(steps, steps[0]))
