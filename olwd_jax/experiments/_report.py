"""Write a sweep's report from its tables alone: one HTML file, PDF figures, and the rankings."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from ._config import Plots
from ._exports import write_csv, write_latex, write_rates
from ._figures import Picture
from ._folder import locked, staging
from ._outcomes import Outcome, contests, outcomes_of
from ._ranking import as_lines, notes, ranking
from ._rates import LEAST_HORIZONS, rate_of, rate_rows
from ._results import Results, write_results
from ._sweep_figures import leaders, path_figure, rate_figure, regret_figure, setting_figure
from ._variants import grouped

# What a page shows. The tables and ranking.csv hold everything.
MOST_PAIRINGS, MOST_SETTINGS, MOST_ROWS = 12, 24, 200


def render(template: str, **values: object) -> str:
    """The text of `report.html.jinja` or a page that extends it, given `config` and `about`."""
    loader = jinja2.PackageLoader(__name__.rpartition(".")[0], ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(**values)


class Gallery:
    """Saves each figure as a numbered PDF, and gives what a page shows of it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.count = folder / "figures", 0

    def add(self, title: str, picture: Picture, about: str = "") -> dict[str, str]:
        """The file is named after the title, and what the figure is `about`."""
        self.count += 1
        words = re.findall("[a-z0-9]+", f"{title} {about}".lower())
        name = "-".join([f"{self.count:02}", *words])[:80] + ".pdf"
        self.folder.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(picture.pdf)
        return {"title": title, "image": picture.address, "file": f"figures/{name}"}


def _pairing(outcomes: list[Outcome], plots: Plots | None, gallery: Gallery) -> dict[str, Any]:
    *shorter, longest = contests(outcomes).values()
    styles, words, figures = leaders(longest), plots or Plots(), []
    add = functools.partial(gallery.add, about=longest[0].pairing)
    if any(outcome.sound for outcome in longest):
        figures.append(add("Regret curves", regret_figure(longest, styles, words.round)))
    if any(outcome.paths for outcome in longest):
        for field, title in [("state", words.state), ("input", f"Control effort: {words.input}")]:
            drawn = path_figure(longest, field, styles, words)
            figures.append(add(f"{title}, seed 0", drawn))
    series = grouped(outcomes, lambda outcome: outcome.learner)
    rates = {name: rate_of(series[name]) for name in list(series)[:MOST_ROWS] if len(shorter) > 1}
    if shorter and any(o.sound and o.runs["regret"].mean() > 0 for o in outcomes):
        powers = {
            k: f"exponent {rate.exponent:.2f}"
            for k, rate in rates.items()
            if rate.growth == "power"
        }
        figures.append(add("Rates", rate_figure(series, powers, styles)))
    return {
        "name": longest[0].contest,
        "ranking": as_lines(ranking(longest)[:MOST_ROWS]),
        "shorter": [(c[0].contest, as_lines(ranking(c)[:MOST_ROWS])) for c in shorter],
        "rates": [["Learner", "Growth of the regret"], *([k, str(r)] for k, r in rates.items())],
        "policies": longest[0].variants["problem"]["policies"],
        "best": longest[0].runs.get("comparator_policy", [None])[0],
        "certified": all(outcome.certified for outcome in outcomes),
        "figures": figures,
    }


def _settings(outcomes: list[Outcome]) -> Iterator[tuple[str, Callable[[], Picture]]]:
    """A figure for each swept setting, on each problem and adversary, at the longest horizon."""
    horizon = max(outcome.horizon for outcome in outcomes)
    longest = [outcome for outcome in outcomes if outcome.horizon == horizon]
    for role in ("learner", "problem", "adversary"):
        kinds = dict.fromkeys(["problem", "adversary", role])

        def labels(outcome: Outcome, kinds: dict[str, None] = kinds) -> tuple[Any, ...]:
            entries = (outcome.variants[kind] for kind in kinds)
            return tuple((entry["label"], *entry["swept"]) for entry in entries)

        for family in grouped(longest, labels).values():
            variants = family[0].variants
            for key in variants[role]["swept"] if any(o.sound for o in family) else ():

                def others(outcome: Outcome, role: str = role, key: str = key) -> str:
                    rest = {
                        r: outcome.name(r, key if r == role else None) for r in outcome.variants
                    }
                    plain = {r: entry["label"] for r, entry in outcome.variants.items()}
                    return ", ".join(rest[r] for r in rest if r == "learner" or rest[r] != plain[r])

                where = f"{variants['problem']['label']} against {variants['adversary']['label']}"
                title = f"{key} of {variants[role]['label']}, on {where}"
                yield title, functools.partial(setting_figure, grouped(family, others), role, key)


def write_report(results: Results, folder: Path) -> None:
    """Write `report.html`, the tables of rankings and rates, and `figures` to an empty folder."""
    about, outcomes, gallery = results.metadata, outcomes_of(results), Gallery(folder)
    ranked = [(contest[0], ranking(contest)) for contest in contests(outcomes).values()]
    write_csv(ranked, folder / "ranking.csv")
    write_latex(ranked, folder / "ranking.tex")
    config = about["config"]
    if len(config["horizons"]) >= LEAST_HORIZONS:
        write_rates(rate_rows(outcomes), folder / "rates.csv")
    plots = Plots(**config["plots"]) if config["plots"] else None
    pairings = list(grouped(outcomes, lambda o: (o.name("problem"), o.name("adversary"))).values())
    flagged = [[o.learner, o.contest, text] for o in outcomes if (text := notes(o, edge=False))]
    settings = list(_settings(outcomes))
    parts = {
        "problems against an adversary": (len(pairings), MOST_PAIRINGS),
        "swept settings": (len(settings), MOST_SETTINGS),
        "learners in a ranking": (len(ranked[0][1]), MOST_ROWS),
        "flagged cells": (len(flagged), MOST_ROWS),
    }
    page = render(
        "report.html.jinja",
        config=config,
        about=about,
        flagged=[["Learner", "Game", "Notes"], *flagged[:MOST_ROWS]],
        cut=[
            f"{most} of {count:,} {what}" for what, (count, most) in parts.items() if count > most
        ],
        sections=[_pairing(pairing, plots, gallery) for pairing in pairings[:MOST_PAIRINGS]],
        settings=[gallery.add(title, draw()) for title, draw in settings[:MOST_SETTINGS]],
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def publish(results: Results, out: Path) -> None:
    """Put the tables and their report in `out`. Earlier ones move under `out/previous`."""
    with locked(out):
        with staging(out, anew=True) as scratch:
            write_results(results, scratch)
        with staging(out, anew=False) as scratch:
            write_report(results, scratch)
