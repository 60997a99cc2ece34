"""Read a sweep's tables back as cells, for the report."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from ._results import Results, coordinates
from ._rows import PATHS, RUN
from ._variants import full_name, grouped

Columns = dict[str, np.ndarray]

_KEPT = {"seed", *RUN}


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The runs of a cell, in the order of their seeds."""

    variants: dict[str, dict[str, Any]]
    """For each role, what the metadata says of it."""
    horizon: int
    runs: Columns
    curve: Columns
    """`round` and `regret`, run after run."""
    paths: Columns

    def name(self, role: str, without: str | None = None) -> str:
        variant = self.variants[role]
        swept = {key: value for key, value in variant["swept"].items() if key != without}
        return full_name(variant["label"], swept)

    @property
    def learner(self) -> str:
        return self.name("learner")

    @property
    def pairing(self) -> str:
        return f"{self.name('problem')} against {self.name('adversary')}"

    @property
    def contest(self) -> str:
        """What the learners that are ranked together share."""
        return f"{self.pairing}, {self.horizon:,} round{'s' * (self.horizon > 1)}"

    @property
    def sound(self) -> bool:
        """Whether every run is OK. A mean is taken only then."""
        return bool((self.runs["status"] == "ok").all())

    @property
    def certified(self) -> bool:
        return bool((self.runs["comparator_certified"] == 1).all())

    @property
    def guarantee(self) -> float:
        """NaN unless it covers every run."""
        return float(self.runs["guarantee"].max())


def _by_cell(table: pa.Table | None, names: Iterable[str]) -> dict[int, Columns]:
    if table is None or not len(table):
        return {}
    cell = table["cell"].to_numpy()
    order = np.lexsort((table["seed"].to_numpy(), cell))
    columns = {name: table[name].to_numpy()[order] for name in names}
    cells, starts = np.unique(cell[order], return_index=True)
    return {
        cell: {name: column[start:stop] for name, column in columns.items()}
        for cell, start, stop in zip(cells.tolist(), starts, [*starts[1:], None], strict=True)
    }


def outcomes_of(results: Results) -> list[Outcome]:
    """One for each cell, in the config's order."""
    about, runs = (
        results.metadata,
        _by_cell(results.results, _KEPT & set(results.results.column_names)),
    )
    curves, paths = _by_cell(results.curves, ("round", "regret")), _by_cell(results.paths, PATHS)
    at = coordinates(about, np.array(list(runs)))
    return [
        Outcome(
            {role: variants[at[role][index]] for role, variants in about["variants"].items()},
            int(at["horizon"][index]),
            columns,
            curves.get(cell, {}),
            {name: row[0] for name, row in paths.get(cell, {}).items() if row[0] is not None},
        )
        for index, (cell, columns) in enumerate(runs.items())
    ]


def contests(outcomes: Iterable[Outcome]) -> dict[Any, list[Outcome]]:
    """The outcomes by problem, adversary and horizon."""
    return grouped(outcomes, lambda o: (o.name("problem"), o.name("adversary"), o.horizon))
