"""Rankings and rates as CSV and LaTeX, in which the user's labels stay text."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._outcomes import Outcome
from ._ranking import Standing, as_lines

Ranked = list[tuple[Outcome, list[Standing]]]
"""For each contest, one of its outcomes and its ranking."""

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # They would be arguments of `\\`.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run these as formulas.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return "" if math.isnan(value) else value


def _write(rows: Iterable[Iterable[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)


def write_csv(ranked: Ranked, path: Path) -> None:
    """One row for each cell, with all digits."""
    rows = [
        [outcome.name("problem"), outcome.name("adversary"), outcome.horizon, rank, *standing]
        for outcome, standings in ranked
        for rank, standing in enumerate(standings, 1)
    ]
    _write([["problem", "adversary", "horizon", "rank", *Standing._fields], *rows], path)


def write_rates(rows: list[dict[str, Any]], path: Path) -> None:
    """The rows of `fit_rates`."""
    _write([rows[0], *(row.values() for row in rows)], path)


def _line(cells: list[str]) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


def write_latex(ranked: Ranked, path: Path) -> None:
    """One `tabular` for each contest, which needs no package."""
    tables = []
    for outcome, standings in ranked:
        header, *rows = as_lines(standings)
        sides = "".join("l" if title in ("Learner", "Notes") else "r" for title in header)
        title = rf"\multicolumn{{{len(header)}}}{{l}}{{{outcome.contest.translate(_LATEX)}}} \\"
        lines = [title, r"\hline", _line(header), r"\hline", *map(_line, rows), r"\hline"]
        tables.append("\n".join([rf"\begin{{tabular}}{{{sides}}}", *lines, r"\end{tabular}"]))
    path.write_text("\n\n".join(tables) + "\n", encoding="utf-8")
