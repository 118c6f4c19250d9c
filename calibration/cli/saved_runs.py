"""A user's paths or exits, from a .npy or text file, as keywords for `fit`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.cli.tables import Table, read_table
from surrogate.checks import require

SIDES = {"left": -1, "disordered": -1, "false": -1, "undecided": 0}
SIDES |= {"right": 1, "ordered": 1, "true": 1}
EXIT = ("start", "side")
RECORD = ("run", "time", "order_parameter")  # the columns of simulate --csv


def read_exits(path: Path) -> dict[str, Any]:
    """The columns named start and side, or else the only two."""
    if path.suffix.lower() == ".npy":
        rows = _load(path)
    elif set(EXIT) <= (table := read_table(path, set(EXIT))).names.keys():
        rows = table.numbers([table.names[name] for name in EXIT], SIDES)
    else:
        rows, _ = _unlabelled(table, SIDES)
        if rows.shape[1] == 3 and _counts_rows(rows[:, 0]):
            rows = rows[:, 1:]
    require(
        rows.shape[1:] == (2,),
        f"{path} must have two columns, or ones named start and side; got the shape {rows.shape}",
    )
    starts, sides = rows.T
    if np.isin(sides, (0, 1)).all() and b"undecided" not in path.read_bytes().lower():
        sides = sides == 1  # with no exit written as −1, 0 stands for the left side
    return {"starts": starts, "sides": sides}


def read_paths(
    path: Path, n: int | None = None, every: float | None = None, counts: bool = False
) -> dict[str, Any]:
    """`n` and `every` are the user's, and must agree with what the file records of them.

    With `counts`, the colour counts that `simulate` recorded are taken for its order parameter.
    """
    times = None
    if path.suffix.lower() == ".npy":
        paths = _load(path)
    elif set(RECORD) <= (table := read_table(path, set(RECORD))).names.keys():
        paths, times, n = _simulated(table, n, counts)
    else:
        require(
            not table.names.keys() & {"time", "order_parameter"},
            f"{path} must have the columns {', '.join(RECORD)}, or else a row for each run",
        )
        paths, header = _unlabelled(table, {})
        if paths.shape[1] > 2 and _counts_rows(paths[:, 0]):
            require(
                abs(np.corrcoef(paths[:, :2].T)[0, 1]) < 0.9
                or np.ptp(paths[:, 1]) > 2 * len(paths),
                f"the first column of {path} may count the rows or hold the starts: delete it, "
                "or put a header above the other columns only",
            )
            paths = paths[:, 1:]
        if header is not None and header[1] - header[0] != 1:  # or it may just number the columns
            times = header
    if times is not None:
        every = _spacing(path, times, every)
    return {"paths": paths, "n": n, "every": 1 if every is None else every}


def _load(path: Path) -> NDArray:
    try:
        return np.atleast_2d(np.load(path))
    except (ValueError, EOFError) as problem:
        raise ValueError(f"{path} is unreadable as .npy: {problem}") from None


def _simulated(table: Table, n: int | None, counts: bool) -> tuple[NDArray, NDArray, int | None]:
    """The paths, times and n of a table with a row for each run and time."""
    path, names = table.path, table.names
    colours = sorted(place for name, place in names.items() if name.startswith("colour_counts."))
    recorded = colours if counts and colours else [names["order_parameter"]]
    rows = table.numbers([names["run"], names["time"], *recorded])
    if "beta" in names:
        constant = np.ptp(table.numbers([names["beta"]])) == 0
        require(constant, f"beta changes in {path}, and fit needs runs at one beta")
    if "n" in names:
        sizes = table.numbers([names["n"]])[:, 0]
        held = ", ".join(f"{size:.13g}" for size in np.unique(sizes)[:10])
        require(n is not None or np.ptp(sizes) == 0, f"{path} has n = {held}: choose one with -n")
        n = int(sizes[0]) if n is None else n
        require(n in sizes, f"-n is {n}, but {path} has n = {held}")
        rows = rows[sizes == n]
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    times, runs = np.unique(rows[:, 1]), len(np.unique(rows[:, 0]))
    require(
        np.array_equal(rows[:, 1], np.tile(times, runs)),
        f"{path} is ragged: each run must have one value at each time",
    )
    paths = rows[:, 2:].reshape(runs, len(times), -1)
    return paths if len(recorded) > 1 else paths[:, :, 0], times, n


def _spacing(path: Path, times: NDArray, every: float | None) -> float:
    step = float(times[-1]) / max(len(times) - 1, 1)
    require(
        np.allclose(times, step * np.arange(len(times)), rtol=0, atol=step / 20),
        f"the times in {path} must be evenly spaced from 0",
    )
    require(
        every is None or abs(every - step) < 1e-3 * step,
        f"--every is {every}, but the times in {path} are {step:g} apart",
    )
    return step


def _unlabelled(table: Table, words: dict[str, int]) -> tuple[NDArray, NDArray | None]:
    """The numbers without row labels, and apart from them a header that is made of numbers."""
    first, *others = table.cells.columns
    if len(others) > 1 and not table.texts(0)[0]:  # an empty corner, above the row labels
        rows = table.numbers(others, words)
        if _counts_up(rows[0]):
            return rows[1:], rows[0]
    worded = re.fullmatch(r"[a-z][\w .]*", table.texts(len(table.cells) // 2)[0])
    labelled = len(others) > 1 and (worded or table.names.get("") == first)
    rows = table.numbers(others if labelled else [first, *others], words)
    return (rows[1:], rows[0]) if _is_header(table, rows[0]) else (rows, None)


def _is_header(table: Table, row: NDArray) -> bool:
    """Whether the first row numbers the columns, as pandas does, or gives their times."""
    if table.texts(0) != ["0", "1"]:
        return len(row) > 2 and _counts_up(row)
    # This is also an exit to the right from 0, unless whole numbers are written otherwise below.
    columns = zip(*map(table.texts, range(1, len(table.cells))), strict=True)
    require(
        any(not any(text.lstrip("+-").isdigit() for text in column) for column in columns),
        f"{table.path}: its first row, 0 and 1, may be a header or data: delete it, or put the "
        "header start, side above it",
    )
    return True


def _counts_up(values: NDArray) -> bool:
    """Whether these rise evenly from 0 or 1, but for rounding."""
    steps = np.diff(values)
    return bool(len(steps) and values[0] in (0, 1) and 0 <= np.ptp(steps) < steps[0] / 20)


def _counts_rows(column: NDArray) -> bool:
    return len(column) > 2 and column[0] in (0, 1) and bool(np.all(np.diff(column) == 1))
