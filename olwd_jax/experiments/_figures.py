"""Draw figures, for a page and for a paper."""

import base64
import io
import itertools
import textwrap
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BEST_FIXED = ""
"""The comparator's key among the learners' names, none of which is empty."""

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_STYLE: Any = {
    "text.parse_math": False,  # A label is the user's text, dollar signs included.
    "text.usetex": False,
    "svg.fonttype": "none",  # The browser draws the text, so any script shows.
    "svg.hashsalt": "olwd",  # The same figure then has the same bytes.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "lines.linewidth": 1.3,
}
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)), (0, (7, 2)))
# In inches: one panel fits the text of a paper.
_NARROW, _WIDE = 6.5, 10
_LETTERS_AN_INCH = 12.5

Styles = dict[str, dict[str, Any]]
Draw = Callable[[list[Axes]], dict[str, Any]]
"""Draws on the panels, and returns the legend's lines by name."""


class Picture(NamedTuple):
    address: str
    """An SVG image as a data address."""
    pdf: bytes


def line_styles(names: Iterable[str]) -> Styles:
    """One look for each learner, the same in every figure. Neighbours differ in print too."""
    looks = zip(itertools.cycle(_DASHES), itertools.cycle(_COLOURS))
    styles = {
        name: {"linestyle": a, "color": b} for name, (a, b) in zip(names, looks, strict=False)
    }
    return styles | {BEST_FIXED: {"linestyle": ":", "color": "black"}}


def _plain_ticks(axis: Any) -> None:
    """The usual labels of a log scale are mathematical text, which is switched off."""
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
        axis.set_major_locator(ticker.LogLocator(subs=tuple(steps)))
        axis.set_minor_formatter(ticker.NullFormatter())
    if axis.get_scale() != "linear":
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))


def picture(panels: int, draw: Draw) -> Picture:
    """A row of panels above one legend."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        width = _NARROW if panels == 1 else _WIDE
        letters = int(width * _LETTERS_AN_INCH)
        figure, svg, pdf = Figure((width, 3.8), layout="constrained"), io.BytesIO(), io.BytesIO()
        lines = draw(list(figure.subplots(1, panels, squeeze=False)[0]))
        for axes in figure.axes:
            _plain_ticks(axes.xaxis)
            _plain_ticks(axes.yaxis)
        names = [textwrap.fill(name or "best fixed policy", letters) for name in lines]
        columns = min(5, max(1, letters // (8 + max(map(len, names)))))
        figure.set_figheight(3.6 + 0.25 * -(-sum(n.count("\n") + 1 for n in names) // columns))
        figure.legend(
            list(lines.values()), names, loc="outside lower center", ncols=columns, frameon=False
        )
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Picture(address, pdf.getvalue())


def band(axes: Axes, x: Any, low: Any, high: Any, style: dict[str, Any]) -> None:
    """Shade an interval in a line's colour."""
    axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)


def horizon_figure(series: dict[str, list[tuple[int, float, float]]], label: str) -> Picture:
    """Named lists of (horizon, low, high) on log scales, with a band where the two differ."""

    def draw(panels: list[Axes]) -> dict[str, Any]:
        axes, lines, styles = panels[0], {}, line_styles(series)
        axes.set(xscale="log", yscale="log", xlabel="Horizon", ylabel=label)
        for name, points in series.items():
            horizons, *ends = np.array(points).T
            low, high = np.where(np.isfinite(ends) & (np.array(ends) > 0), ends, np.nan)
            lines[name] = axes.plot(horizons, low, marker=".", **styles[name])[0]
            axes.plot(horizons, np.where(high == low, np.nan, high), marker="_", **styles[name])
            band(axes, horizons, low, high, styles[name])
        return lines

    return picture(1, draw)
