"""Fit the growth of each learner's regret to a sweep's table."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..analysis import Rate, fit_rate
from ._outcomes import Outcome, outcomes_of
from ._results import Results
from ._variants import grouped

LEAST_HORIZONS = 3

_ROLES = ("problem", "adversary", "learner")
_FIELDS = ("growth", "exponent", "lower", "upper", "constant")


def rate_of(outcomes: list[Outcome], confidence: float = 0.95) -> Rate:
    """Of cells that differ only in their horizon."""
    regrets = [o.runs["regret"] if o.sound else o.runs["regret"] * np.nan for o in outcomes]
    return fit_rate([o.horizon for o in outcomes], np.stack(regrets), confidence=confidence)


def rate_rows(outcomes: list[Outcome], confidence: float = 0.95) -> list[dict[str, Any]]:
    """One for each problem, adversary and learner."""
    rows = []
    for names, series in grouped(outcomes, lambda o: tuple(map(o.name, _ROLES))).items():
        if len({tuple(outcome.runs["seed"]) for outcome in series}) > 1:
            raise ValueError(f"{', '.join(names)}: the horizons must have the same seeds.")
        rate = rate_of(series, confidence)
        rows.append(dict(zip(_ROLES, names, strict=True)) | {f: getattr(rate, f) for f in _FIELDS})
    return rows


def fit_rates(table: pa.Table, *, confidence: float = 0.95) -> pa.Table:
    """`analysis.fit_rate` for each problem, adversary and learner in the table of a sweep.

    The table needs 3 horizons or more, and may be filtered first. Names hold their swept settings.
    """
    if not isinstance(table, pa.Table) or b"olwd" not in (table.schema.metadata or {}):
        raise TypeError("`table` must be the result of `sweep`, or `load_results(...).results`.")
    if not len(table):
        raise ValueError("`table` has no rows.")
    outcomes = outcomes_of(Results(table, curves=pa.table({})))
    return pa.Table.from_pylist(rate_rows(outcomes, confidence))
