"""The table and the figure of each claim, and the page that holds them."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._figures import Picture, band, line_styles, picture
from .._fingerprint import provenance
from .._report import Gallery, render
from ._config import Job, Settings
from ._estimates import CONFIDENCE
from ._verdicts import ROUNDING, Check, Judged, Plot

_MOST_MARKERS = 40


def summary(results: Sequence[Judged]) -> list[tuple[str, ...]]:
    """A header, and a row for each claim."""

    def note(result: Judged) -> str:
        notes = [f"Expected: {result.expected}.", *result.finding.notes]
        return " ".join(notes) if result.surprising else ""

    return [("Claim", "Verdict", "Notes"), *((r.name, str(r.verdict), note(r)) for r in results)]


def _row(check: Check) -> tuple[str, ...]:
    value, low, high = check.measured
    return (
        check.quantity,
        str(check.form),
        f"{value:.5g}",
        "exact" if low == high else f"{low:.5g} to {high:.5g}",
        f"{check.relation}\N{NO-BREAK SPACE}{check.limit:.5g}",
        {True: "passes", False: "fails", None: "undecided"}[check.passes],
    )


def _figure(plots: Sequence[Plot]) -> Picture:
    styles = line_styles(dict.fromkeys(name for plot in plots for name in plot.lines))
    # Open shapes keep two lines apart where they coincide.
    markers = dict(zip(styles, itertools.cycle("ox+s^vD")))

    def draw(panels: list[Axes]) -> dict[str, Any]:
        drawn = {}
        for axes, plot in zip(panels, plots, strict=True):
            axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
            axes.set(**{f"{axis}scale": "log" for axis in plot.log})
            if "x" not in plot.log and np.issubdtype(np.asarray(plot.x).dtype, np.integer):
                axes.locator_params(axis="x", integer=True)
            for name, line in plot.lines.items():
                table = np.asarray(line, float).reshape(len(plot.x), -1)
                table = np.where((table > 0) | ("y" not in plot.log), table, np.nan)
                style: dict[str, Any] = styles[name] | {
                    "marker": markers[name],
                    "fillstyle": "none",
                }
                if name in plot.scatter:
                    style |= {"linestyle": "", "markersize": 4}
                elif plot.scatter or len(table) > _MOST_MARKERS:
                    style |= {"marker": ""}
                drawn[name] = axes.plot(plot.x, table[:, 0], **style)[0]
                if table.shape[1] > 1:
                    band(axes, plot.x, table[:, 1], table[:, 2], style)
        return drawn

    return picture(len(plots), draw)


def _sizes(settings: Settings) -> str:
    given = settings.model_dump(exclude={"problems", "learners", "moves"}, exclude_none=True)
    return "; ".join(f"{key} = {value}" for key, value in given.items())


def write_report(
    jobs: Sequence[Job], results: Sequence[Judged], folder: Path, *, quick: bool
) -> None:
    """The page and its figures."""
    gallery = Gallery(folder)
    header = ("Quantity", "Form", "Measured", "Interval", "Limit", "Check")
    entries = [
        {
            "paper": job.paper,
            "claim": job.claim,
            "sizes": _sizes(job.settings),
            "result": result,
            "table": [header, *map(_row, result.finding.checks)],
            "figure": result.finding.plots
            and gallery.add(result.name, _figure(result.finding.plots)),
        }
        for job, result in zip(jobs, results, strict=True)
    ]
    page = render(
        "reproduce/report.html.jinja",
        config={"title": "The papers, reproduced" + " (quick run)" * quick, "description": ""},
        about=provenance(),
        entries=entries,
        surprises=sum(result.surprising for result in results),
        confidence=f"{CONFIDENCE:.0%}",
        rounding=f"{ROUNDING:g}",
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
