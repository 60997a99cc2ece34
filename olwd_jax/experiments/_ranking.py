"""Rank the learners of a contest, for the terminal, the report and the exported tables alike."""

import collections
from typing import Any, NamedTuple

import numpy as np

from ..analysis import margin, mean_and_error
from ._outcomes import Outcome


class Standing(NamedTuple):
    """Means over the seeds. A margin is half the width of a 95% interval, and NaN is unknown."""

    learner: str
    regret: float = np.nan
    regret_margin: float = np.nan
    behind_best: float = np.nan
    behind_best_margin: float = np.nan
    """From the differences seed by seed, in which the luck of the moves cancels."""
    guarantee: float = np.nan
    learner_loss: float = np.nan
    comparator_loss: float = np.nan
    notes: str = ""


_TITLES = (
    *("Learner", "Regret", "± 95%", "Behind best", "± 95%"),
    *("Guarantee", "Total loss", "Best fixed", "Notes"),
)


def mean_and_margin(values: Any, confidence: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """The mean over seeds, and half the width of its Student interval; NaN for one seed."""
    values = np.asarray(values, float)
    if len(values) == 1:
        return values[0], np.full_like(values[0], np.nan)
    mean, error = mean_and_error(values.T)
    return mean, margin(error, len(values), (1 + confidence) / 2)


def notes(outcome: Outcome, *, edge: bool = True) -> str:
    """What is wrong with a cell's runs or its comparators, in words."""
    runs = outcome.runs
    counts = collections.Counter(s.replace("_", " ") for s in runs["status"] if s != "ok")
    if not counts:
        counts["comparator not converged"] = int(np.sum(runs["comparator_converged"] == 0))
        counts["comparator at the class's edge"] = edge * int(np.sum(runs["comparator_binds"]))
    found = [f"{what} in {n} of {len(runs['status'])} runs" for what, n in counts.items() if n]
    return "; ".join([*found, *list(filter(None, runs["error"]))[:1]])


def in_order(contest: list[Outcome]) -> list[Outcome]:
    """Best first. A learner with a flagged run comes after every learner with none."""
    return sorted(contest, key=lambda o: o.runs["regret"].mean() if o.sound else np.inf)


def ranking(contest: list[Outcome]) -> list[Standing]:
    """The standings, best first."""
    best = (contest := in_order(contest))[0]

    def standing(outcome: Outcome) -> Standing:
        if not outcome.sound:
            return Standing(outcome.learner, notes=notes(outcome))
        runs = outcome.runs
        behind = mean_and_margin(runs["regret"] - best.runs["regret"])
        totals = runs["learner_loss"].mean(), runs["comparator_loss"].mean()
        numbers = *mean_and_margin(runs["regret"]), *behind, outcome.guarantee, *totals
        return Standing._make([outcome.learner, *np.array(numbers, float).tolist(), notes(outcome)])

    return list(map(standing, contest))


def as_text(value: Any, digits: int = 5) -> str:
    """A number for a table."""
    if np.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:,.{digits}g}"


def as_lines(standings: list[Standing]) -> list[list[str]]:
    """A header and rows of text, without the columns that have nothing to show."""
    columns = []
    for title, values in zip(_TITLES, zip(*standings, strict=True), strict=True):
        digits = 2 if title.startswith("±") else 5
        texts = [x if isinstance(x, str) else as_text(x, digits) for x in values]
        if title in _TITLES[:2] or set(texts) - {"n/a", ""}:
            columns.append([title, *texts])
    return list(map(list, zip(*columns, strict=True)))
