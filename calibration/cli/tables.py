"""A table of numbers from a text file, as pandas, R, NumPy or a spreadsheet saves it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas
from numpy.typing import NDArray

from surrogate.checks import require

DELIMITERS = ";\t|, "  # by preference, since a comma beside any earlier one is a decimal mark
NUMBER = re.compile(r"[-+]?(\.?\d[\d\s.,'’]*(e[-+]?\d+)?|nan|inf)")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?[,;\t])")  # but not the #N/A of a spreadsheet
THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"


@dataclass(frozen=True)
class Table:
    """The body of a file. Its index holds line numbers, and `names` maps its header to columns."""

    path: Path
    cells: pandas.DataFrame
    names: dict[str, int]
    delimiter: str
    lines: list[str]

    def texts(self, row: int) -> list[str]:
        """The cells of a row as they were typed."""
        cells = _split(self.lines[self.cells.index[row] - 1], self.delimiter)
        return [cells[place] if place < len(cells) else "" for place in self.cells.columns]

    def numbers(self, places: Iterable[int], words: Mapping[str, int] | None = None) -> NDArray:
        """These columns, in which the `words` stand for numbers."""
        chosen = self.cells.reindex(columns=list(places))
        gaps = chosen.index[chosen.isna().any(axis=1)]
        require(gaps.empty, lambda: f"{self.path} is ragged: line {gaps[0]} lacks a value")
        values = np.empty(chosen.shape)
        parsed = np.array([dtype.kind in "iuf" for dtype in chosen.dtypes])
        values[:, parsed] = chosen.loc[:, parsed]
        if not parsed.all():
            cells = chosen.loc[:, ~parsed].astype(str).stack().str.strip().str.lower()
            values[:, ~parsed] = self._read(cells, words or {}).reshape(len(chosen), -1)
        return values

    def _read(self, cells: pandas.Series, words: Mapping[str, int]) -> NDArray:
        """Cells that are no plain numbers: words, or numbers with marks in them."""
        plain = cells.str.replace(",", self._comma(cells[cells.str.contains(",")]))
        plain = plain.str.replace(r"(?<=\d)[\s'’](?=\d{3})", "", regex=True)  # as in 25 000
        plain = plain.replace({word: str(number) for word, number in words.items()})
        bad = cells[pandas.to_numeric(plain, errors="coerce").isna()]
        require(
            bad.empty,
            lambda: f"{self.path}: line {bad.index[0][0]} holds {bad.iloc[0]!r:.40}, not a number",
        )
        return plain.to_numpy(float)

    def _comma(self, cells: pandas.Series) -> str:
        """What the commas in these numbers stand for: a point, or nothing between thousands."""
        if cells.empty or not cells.str.fullmatch(THOUSANDS).all():
            return "."
        if cells.str.contains(r",.*[,.]").any():
            return ""
        require(
            self.delimiter == ";",  # which spreadsheets use where the comma is the decimal mark
            f"{self.path}: on line {cells.index[0][0]}, the comma in {cells.iloc[0]} may mark "
            "decimals or thousands: save the numbers with a decimal point and without commas",
        )
        return "."


def read_table(path: Path, header: set[str]) -> Table:
    """Titles, comments and blank lines are skipped. `header` holds the names to look for."""
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("−", "-")
    require("\0" not in text, f"{path} is not UTF-8 text: save it as CSV in UTF-8, or as .npy")
    lines = text.split("\n")
    filled = [i for i, line in enumerate(lines) if line.strip(DELIMITERS + '"')]
    uncommented = [i for i in filled if not COMMENT.match(lines[i])]
    require(len(uncommented) > 0, f"{path} is empty: it has no row of numbers")
    typical = lines[uncommented[len(uncommented) // 2]]
    delimiter = _delimiter(path, typical)
    first, names = _heading({i: lines[i] for i in filled[:100]}, delimiter, header)
    body = [i for i in uncommented if i >= first]
    require(len(body) > 0, f"{path} is empty: it has no row of numbers")
    try:
        cells = pandas.read_csv(
            io.StringIO("\n".join(lines[i] for i in body)),
            sep=r"\s+" if delimiter == " " else delimiter,
            header=None,
            names=range(max(lines[i].count(delimiter) for i in body) + 1),
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
        filled_columns = cells.columns[cells.notna().any()]
        cells = cells.set_axis(np.add(body, 1)).loc[:, filled_columns[0] : filled_columns[-1]]
    except ValueError as problem:
        raise ValueError(
            f"{path} is unreadable: it may have an unclosed quote ({problem})"
        ) from None
    if len(names) == len(_split(typical, delimiter)) - 1 == cells.columns[-1]:
        names = ["", *names]  # R leaves the column of row labels out of its header
    places = {name: place for place, name in reversed(list(enumerate(names)))}
    return Table(path, cells, places, delimiter, lines)


def _delimiter(path: Path, line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        return sniffer.sniff(line.strip(" ")[:1000], DELIMITERS).delimiter
    except csv.Error:
        raise ValueError(f"{path} is ragged or has one column: a line is {line!r:.40}") from None


def _heading(lines: Mapping[int, str], delimiter: str, header: set[str]) -> tuple[float, list[str]]:
    """Where the body starts, and the names just above it. NumPy writes those as a comment."""
    rows = {i: _split(line.removeprefix("#").lstrip(" "), delimiter) for i, line in lines.items()}
    named = [i for i, cells in rows.items() if header <= set(map(_name, cells))]
    above = named[0] if named else -1
    for i, cells in rows.items():
        if i <= above or COMMENT.match(lines[i]):
            continue
        # A title may hold a number, but it has more words than a row with a label and a side.
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        if numbers > 0 and (named or len(list(filter(None, cells))) - numbers <= 2):
            return i, list(map(_name, rows.get(above, [])))
        above = above if named else i
    return math.inf, []


def _name(cell: str) -> str:
    return re.sub(r"[ -]", "_", cell)


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in cells]
