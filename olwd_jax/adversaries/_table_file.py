"""Read named columns of numbers from a text table, as people and spreadsheets save it."""

import array
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ._columns import ADVICE, fold, hint, place

_LONGEST_LINE = 100_000
_HEADER_WITHIN = 100
# A file of one column splits the same way under each, and then a comma must be a decimal mark.
_SEPARATORS = "\t;|,"
_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(_\d{3})+(\.\d*)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WORDLESS = re.compile(r"[-+0-9.eE:/TZ \t;|,\n]*")  # Numbers and timestamps.
_SPACES = re.compile(r"[\s'\u2019]")
_MISSING = re.compile(r"|nan|n/?a|null|none|missing|[-?]+|#.*", re.I)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|min|max)(imum)?:?", re.I)

Rows = Iterator[tuple[int, list[str]]]


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    places: list[int]
    """Where the wanted columns are."""


def _number(cell: str, decimal: str) -> float | None:
    if _PLAIN.fullmatch(cell) and (decimal == "." or "." not in cell):
        return float(cell)
    grouping = "," if decimal == "." else "."
    if grouping in cell and _SPACES.search(cell):  # `1 234,567` groups its digits one way only.
        return None
    cell = _SPACES.sub("_", cell.replace("_", "?").replace("−", "-").replace(grouping, "_"))
    cell = cell.replace(decimal, ".")
    return float(cell) if _PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell) else None


def _is_number(cell: str) -> bool:
    return any(_number(cell, decimal) is not None for decimal in ".,")


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        while line := file.readline(_LONGEST_LINE + 1):
            if len(line) > _LONGEST_LINE:
                raise ValueError(f"{path} has a line of over {_LONGEST_LINE:,} characters.")
            yield line


def _split(lines: Iterable[str], separator: str) -> Rows:
    """Each row that is not empty, after the number of the line on which it begins."""
    lines = (line.strip() + "\n" for line in lines) if separator == " " else lines
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield line, cells
        line = reader.line_num + 1


def _holds_data(text: str, header: _Header) -> bool:
    return any(
        any(_is_number(row[at]) for at in header.places if at < len(row))
        and (header.separator != " " or len(row) == len(header.cells))
        for _, row in _split([text], header.separator)
    )


def _find_header(path: Path, names: list[str]) -> _Header:
    """The last line above the numbers that holds every name, since a title may hold them too."""
    wanted, closest, header = {fold(name) for name in names}, (-1, 0, [""]), None
    for line, text in enumerate(itertools.islice(_lines(path), _HEADER_WITHIN), 1):
        if header and _holds_data(text, header):
            return header
        for separator in _SEPARATORS + ("" if set(text) & set(_SEPARATORS) else " "):
            for _, cells in _split([text.lstrip("#") if separator == " " else text], separator):
                found = wanted & {fold(cell) for cell in cells}
                if found == wanted and not (header and header.line == line):
                    places = [place(f"{path}, line {line}", cells, name) for name in names]
                    header = _Header(line, separator, cells, places)
                if separator != " ":
                    words = sum(any(map(str.isalpha, cell)) for cell in cells)
                    closest = max(closest, (len(found), words, cells), key=lambda c: c[:2])
    if header and closest[0] == len(wanted):
        return header
    if not any(have := closest[2]):
        raise ValueError(f"{path} has no header in its first {_HEADER_WITHIN} lines.")
    missing = next(name for name in names if fold(name) not in map(fold, have))
    raise ValueError(
        f"{path}: no column {missing!r} in its first {_HEADER_WITHIN} lines. {hint(missing, have)}"
    )


def _fault(row: list[str], header: _Header) -> str | None:
    width, spaced = len(header.cells), header.separator == " "
    if any(row[width:]) or (spaced and len(row) < width):
        return (
            f"{len(row)} cells under {width} column names. "
            f"A cell may be missing, or may hold an unquoted {header.separator!r}"
        )
    if "\n" in (text := header.separator.join(row)) and any(
        _holds_data(line, header) for line in text.split("\n")[1:]
    ):
        return "a quotation mark opens here, and takes in the rows below"
    return None


def _rows(path: Path, header: _Header) -> Rows:
    """The line and the wanted cells of each row, but for a spreadsheet's totals at the foot."""
    lines, summary, begun = itertools.islice(_lines(path), header.line, None), None, False
    for line, row in _split(lines, header.separator):
        line += header.line
        if fault := _fault(row, header):
            raise ValueError(f"{path}, line {line}: {fault}.")
        if not _SUMMARY.fullmatch(next(filter(None, row))):
            begun = True
        elif begun:  # If the first row has such a label too, it is a category.
            summary = summary or line
            continue
        if summary:
            raise ValueError(f"{path}, line {summary}: a summary among the rows. Delete it.")
        yield line, [row[at] if at < len(row) else "" for at in header.places]


def _decimal_mark(path: Path, header: _Header) -> str:
    """The mark that the numbers prove. `1,234` proves nothing, nor `1.234` between semicolons."""
    open_case = None
    for line, row in _rows(path, header):
        for at, cell in zip(header.places, row, strict=True):
            if ("." not in cell and "," not in cell) or not _is_number(cell):
                continue
            if not _EITHER.fullmatch(cell.replace("−", "-")):
                return "," if _number(cell, ".") is None else "."
            if "," in cell or header.separator == ";":
                open_case = open_case or (line, header.cells[at], cell)
    if open_case is not None:
        raise ValueError(
            "{}, line {}, column {!r}: in {!r} the mark may be a decimal mark or may group "
            'thousands. Give the decimal mark, as `decimal` = "." or ",".'.format(path, *open_case)
        )
    return "."


def _ends_in_totals(table: np.ndarray) -> bool:
    above, last = table[:-1], table[-1]
    return len(above) >= 5 and bool(
        np.allclose(last, above.sum(axis=0), rtol=1e-4, atol=0)
        and (np.abs(last) > 2 * np.maximum(above.max(axis=0), -above.min(axis=0))).any()
    )


def _is_gap(cell: str, *, first: bool) -> bool:
    """To fill a number in another style, or the units under a header, would falsify the trace."""
    return (
        bool(_MISSING.fullmatch(cell))
        if first
        else not any(map(str.isdigit, cell)) or cell[0] == "#"
    )


def _read_plain(path: Path, header: _Header) -> np.ndarray | None:
    """The table from NumPy's far quicker reader, if all rows are whole and hold no word."""

    def lines() -> Iterator[str]:
        for line in itertools.islice(_lines(path), header.line, None):
            if not _WORDLESS.fullmatch(line):
                raise ValueError
            yield line

    if header.separator == " " or next(_rows(path, header), None) is None:
        return None
    kinds = [("", float if at in header.places else "U1") for at in range(len(header.cells))]
    try:
        rows = np.loadtxt(lines(), np.dtype(kinds), delimiter=header.separator, ndmin=1)
    except ValueError:
        return None
    table = np.stack([rows[f"f{at}"] for at in header.places], axis=1)
    return None if _ends_in_totals(table) else table


def _read(path: Path, names: list[str], decimal: str | None, gaps: bool) -> np.ndarray:
    header, values = _find_header(path, names), array.array("d")
    decimal = decimal or _decimal_mark(path, header)
    if decimal == "." and (plain := _read_plain(path, header)) is not None:
        return plain
    for line, row in _rows(path, header):
        for name, cell in zip(names, row, strict=True):
            value = _number(cell, decimal)
            gap = value is None and _is_gap(cell, first=len(values) < len(names))
            if value is None and not (gaps and gap):
                cause = f"{cell!r} is not a number with the decimal mark {decimal!r}"
                raise ValueError(
                    f"{path}, line {line}, column {name!r}: {cause if cell else 'empty cell'}. "
                    f"{ADVICE if gap else 'Correct it.'} Delete a line of units or a note."
                )
            values.append(np.nan if value is None else value)
    if not values:
        raise ValueError(f"{path} has no rows below its header.")
    if _ends_in_totals(table := np.frombuffer(values).reshape(-1, len(names))):
        raise ValueError(f"{path}, line {line}: this row is the sum of those above. Delete it.")
    return table


def read_columns(
    path: Path, names: list[str], decimal: str | None, *, gaps: bool = False
) -> np.ndarray:
    """The named columns as a `[row, column]` array, with NaN for `gaps` if they are allowed."""
    if not names or not all(isinstance(name, str) and fold(name) for name in names):
        raise ValueError(f"`columns` must be one or more names, got {names!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f'`decimal` must be "." or ",", got {decimal!r}.')
    try:
        return _read(path, names, decimal, gaps)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as a UTF-8 CSV file.") from None
    except csv.Error as error:
        raise ValueError(f"{path}: {error}. Look for a quotation mark left open.") from None
