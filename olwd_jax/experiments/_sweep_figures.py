"""The figures of a sweep's report. A few lines have colours and names, and the rest are grey."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ._config import Plots
from ._figures import BEST_FIXED, Picture, Styles, band, line_styles, picture
from ._outcomes import Outcome
from ._ranking import in_order, mean_and_margin
from ._variants import grouped

MOST_NAMED = 10
_MOST_GREY = 200
_MOST_POINTS = 365
_MOST_TICK_LETTERS = 24


class Line(NamedTuple):
    x: Any
    mean: np.ndarray
    margin: np.ndarray


def leaders(contest: list[Outcome]) -> Styles:
    """Looks for the learners worth naming: the best of each label, and then the next best."""
    ranked = in_order(contest)
    firsts = [
        team[0] for team in grouped(ranked, lambda o: o.variants["learner"]["label"]).values()
    ]
    chosen = list(dict.fromkeys(outcome.learner for outcome in firsts + ranked))[:MOST_NAMED]
    return line_styles(outcome.learner for outcome in contest if outcome.learner in chosen)


def _plot(axes: Axes, lines: dict[str, Line], styles: Styles) -> dict[str, Any]:
    """The named lines set the scale, so that one bad setting cannot flatten them."""
    legend, others = {}, [line for name, line in lines.items() if name not in styles]
    for name in filter(styles.__contains__, lines):
        x, mean, margin = lines[name]
        legend[name] = axes.plot(x, mean, marker=".", **styles[name])[0]
        band(axes, x, mean - margin, mean + margin, styles[name])
    if legend:
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for x, mean, _ in others[:_MOST_GREY]:
        grey = axes.plot(x, mean, color="0.8", linewidth=0.7, zorder=1)[0]
        legend[f"{min(len(others), _MOST_GREY)} others"] = grey
    return legend


def _finals(x: Any, outcomes: Iterable[Outcome]) -> Line:
    """A cell with a flagged run leaves a gap."""
    ends = [mean_and_margin(o.runs["regret"]) if o.sound else (np.nan,) * 2 for o in outcomes]
    return Line(x, *np.array(ends).T)


def regret_figure(contest: list[Outcome], styles: Styles, round_label: str) -> Picture:
    """Mean regret at each checkpoint, with its 95% band."""

    def line(outcome: Outcome) -> Line:
        seeds = len(outcome.runs["regret"])
        rounds, regret = (outcome.curve[name].reshape(seeds, -1) for name in ("round", "regret"))
        return Line(*(np.r_[0, x] for x in (rounds[0], *mean_and_margin(regret))))

    def draw(panels: list[Axes]) -> dict[str, Any]:
        panels[0].axhline(0, color="black", linewidth=0.8)
        panels[0].set(xlabel=round_label, ylabel="Policy regret")
        return _plot(panels[0], {o.learner: line(o) for o in contest if o.sound}, styles)

    return picture(1, draw)


def rate_figure(series: dict[str, list[Outcome]], rates: dict[str, str], styles: Styles) -> Picture:
    """Each learner's final regret against the horizon, on log scales, under its guarantee."""

    def draw(panels: list[Axes]) -> dict[str, Any]:
        axes, lines, bounds, remarks = panels[0], {}, {}, dict(rates)
        axes.set(xscale="log", yscale="log", xlabel="Horizon", ylabel="Policy regret")
        for name, outcomes in series.items():
            horizons, mean, margin = _finals([o.horizon for o in outcomes], outcomes)
            if (mean > 0).any():
                if not (mean > 0).all():
                    remarks[name] = "not drawn where flagged or not positive"
                margin = np.where(margin < mean, margin, np.nan)
                lines[name] = Line(horizons, np.where(mean > 0, mean, np.nan), margin)
            if name in styles and np.isfinite(bound := [o.guarantee for o in outcomes]).any():
                look: dict[str, Any] = styles[name] | {"linestyle": ":", "marker": "_"}
                bounds[f"guarantee of {name}"] = axes.plot(horizons, bound, **look)[0]
        legend = _plot(axes, lines, styles).items()
        return {f"{k}: {remarks[k]}" if k in remarks else k: line for k, line in legend} | bounds

    return picture(1, draw)


def setting_figure(series: dict[str, list[Outcome]], role: str, key: str) -> Picture:
    """The final regret against a swept setting. Each line holds all else fixed."""

    def values(outcomes: list[Outcome]) -> list[Any]:
        return [outcome.variants[role]["swept"][key] for outcome in outcomes]

    def draw(panels: list[Axes]) -> dict[str, Any]:
        axes, lines, every = panels[0], {}, values(next(iter(series.values())))
        numeric = all(type(value) in (int, float) for value in every)
        axes.set(xlabel=key, ylabel="Policy regret")
        if not numeric:
            axes.set_xticks(range(len(every)), [str(x)[:_MOST_TICK_LETTERS] for x in every])
            axes.tick_params("x", labelrotation=30 * (len(every) > 4))
        elif 0 < 8 * min(every) <= max(every):
            axes.set_xscale("log")
        for name, outcomes in series.items():
            x = np.array(values(outcomes), float) if numeric else np.arange(len(outcomes))
            lines[name] = _finals(np.sort(x), (outcomes[index] for index in np.argsort(x)))
        means = np.concatenate([line.mean for line in lines.values()])
        if 0 < 100 * np.nanmin(means) < np.nanmax(means):
            axes.set_yscale("log")
        best = sorted(lines, key=lambda name: np.fmin.reduce(lines[name].mean, initial=np.inf))
        return _plot(axes, lines, line_styles(n for n in lines if n in best[:MOST_NAMED]))

    return picture(1, draw)


def path_figure(contest: list[Outcome], field: str, styles: Styles, plots: Plots) -> Picture:
    """A state or an input: averaged over the whole game, and round by round in the window."""
    paths = {o.learner: o.paths[field] for o in contest if o.paths and o.learner in styles}
    best = [o.paths[f"best_{field}"] for o in contest if f"best_{field}" in o.paths]
    paths |= {BEST_FIXED: best[0]} if best else {}

    def draw(panels: list[Axes]) -> dict[str, Any]:
        (whole, close), lines, window = panels, {}, slice(*plots.window)
        rounds, size = np.arange(contest[0].horizon), -(-contest[0].horizon // _MOST_POINTS)
        starts = rounds[::size]
        for name, values in paths.items():
            means = np.add.reduceat(values, starts) / np.diff([*starts, len(values)])
            lines[name] = whole.plot(starts, means, linewidth=0.9, **styles[name])[0]
            close.plot(rounds[window], values[window], **styles[name])
        title = f"Means of {size} rounds" if size > 1 else "The whole game"
        whole.set(title=title, xlabel=plots.round, ylabel=getattr(plots, field))
        close.set(title="Round by round", xlabel=plots.round)
        return lines

    return picture(2, draw)
