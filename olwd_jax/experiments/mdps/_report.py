"""The table and the figure of each MDP, and the page that holds them."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._figures import Picture, band, line_styles, picture
from .._report import Gallery, render
from .._variants import grouped
from ._config import MDPConfig
from ._measure import Outcome, about

COLUMNS = ("Method", "Samples", "Median gap", "Worst gap", "Of uniform", "Certificate", "Notes")

# A log scale has no 0, so gaps below this share of the uniform policy's are drawn at it.
_FLOOR = 1e-6


def by_mdp(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    """In the config's order."""
    return grouped(outcomes, lambda outcome: outcome.task.label)


def _is_flat(outcome: Outcome) -> bool:
    """Whether the uniform policy is optimal up to rounding, so that no gap is a share of its."""
    mdp = outcome.task.mdp
    return bool(outcome.task.uniform_gap <= 1e-12 * mdp.width / (1 - mdp.discount))


def rows(outcomes: list[Outcome]) -> list[tuple[str, ...]]:
    """Under `COLUMNS`, best first. A method that failed comes last."""

    def row(outcome: Outcome) -> tuple[float, tuple[str, ...]]:
        if outcome.error:
            return np.inf, (outcome.method, *["n/a"] * 5, outcome.error)
        gaps, bounds = outcome.gaps[:, -1], outcome.certificates
        median = float(np.median(gaps))
        share = None if _is_flat(outcome) else median / outcome.task.uniform_gap
        figures = median, gaps.max(), share, None if bounds is None else np.median(bounds)
        texts = ("n/a" if figure is None else f"{figure:.3g}" for figure in figures)
        return median, (outcome.method, f"{outcome.samples[-1]:,}", *texts, "")

    return [cells for _, cells in sorted(map(row, outcomes), key=lambda pair: pair[0])]


def _figure(outcomes: list[Outcome]) -> Picture | None:
    sound, uniform = [o for o in outcomes if not o.error], outcomes[0].task.uniform_gap

    def draw(panels: list[Axes]) -> dict[str, Any]:
        axes, styles = panels[0], line_styles(outcome.method for outcome in outcomes)
        axes.set(xscale="log", yscale="log", xlabel="Samples", ylabel="Gap, in units of return")
        lines: dict[str, Any] = {}
        for outcome in sound:
            gaps, style = np.maximum(outcome.gaps, _FLOOR * uniform), styles[outcome.method]
            low, median, high = np.quantile(gaps, [0, 0.5, 1], axis=0)
            lines[outcome.method] = axes.plot(outcome.samples, median, marker=".", **style)[0]
            band(axes, outcome.samples, low, high, style)
        return {"uniform policy": axes.axhline(uniform, color="black", linestyle=":")} | lines

    return picture(1, draw) if sound and not _is_flat(sound[0]) else None


def write_report(outcomes: list[Outcome], config: MDPConfig, folder: Path) -> None:
    """The page and its figures."""
    gallery, sections = Gallery(folder), []
    for group in by_mdp(outcomes).values():
        drawn = _figure(group)
        figure = drawn and gallery.add("Gap against samples", drawn)
        sections.append({"task": group[0].task, "table": [COLUMNS, *rows(group)], "figure": figure})
    page = render("mdps/report.html.jinja", config=config, about=about(config), sections=sections)
    (folder / "report.html").write_text(page, encoding="utf-8")
