"""Measure a batch. A failure costs only the runs that it is about."""

import functools
from collections.abc import Iterator

import jax
import numpy as np
import pyarrow as pa

from ..analysis import Field, policy_regret, regrets_together
from ..numerics import as_key, compiled, keys_at
from ._batches import Batch
from ._errors import USER_ERRORS, describe
from ._paths import paths
from ._plan import Plan
from ._rows import Rows, as_table, failed_rows, measured_rows

# A process can map only so many compiled programs.
_MOST_PROGRAMS = 32

_keys_at = compiled(keys_at)


class Meter:
    """Seed `s` is run `s` of `policy_regret` with key 0."""

    def __init__(self, plan: Plan, fingerprints: list[str]) -> None:
        self.plan, self.cells, self.fingerprints = plan, plan.cells(), fingerprints
        self._fields: dict[tuple, Field] = {}
        self._programs: set[int] = set()

    def __call__(self, batch: Batch) -> pa.Table:
        self._programs.add(batch.program)
        if len(self._programs) > _MOST_PROGRAMS:
            jax.clear_caches()
            self._programs = {batch.program}
        return as_table(list(self._isolating(batch)))

    def failure(self, batch: Batch, error: str) -> list[Rows]:
        return [failed_rows(self.fingerprints[cell], batch.seeds, error) for cell in batch.cells]

    def _isolating(self, batch: Batch) -> Iterator[Rows]:
        try:
            rows = self._measure(batch)
        except USER_ERRORS as error:
            if len(batch.cells) > 1:
                parts = [batch._replace(cells=(cell,)) for cell in batch.cells]
            elif len(batch.seeds) > 1 and self._can_be_traced(batch.cells[0]):
                parts = [batch._replace(seeds=[seed], width=1) for seed in batch.seeds]
            else:
                yield from self.failure(batch, describe(error, self.plan.folder))
                return
            rows = [row for part in parts for row in self._isolating(part)]
        yield from rows

    def _can_be_traced(self, index: int) -> bool:
        """If not, the fault is in the code and not in some seed's values."""
        problem, adversary, learner, horizon = self.cells[index]
        game = problem.built, learner.built, adversary.built
        try:
            jax.eval_shape(functools.partial(policy_regret, *game, horizon=horizon))
        except USER_ERRORS:
            return False
        return True

    def _fields_of(self, batch: Batch) -> list[Field]:
        """Each cell's field. Those of the last batch are kept, since the next often shares them."""
        seeds = (*batch.seeds, *[batch.seeds[-1]] * (batch.width - len(batch.seeds)))
        cells = [self.cells[i] for i in batch.cells]
        keys = _keys_at(as_key(0), jax.device_put(np.array(seeds)))
        names = [(id(cell.problem), id(cell.adversary), batch.horizon, seeds) for cell in cells]
        known = self._fields
        fields = self._fields = {name: known[name] for name in names if name in known}
        del known
        for name, (problem, adversary, _, horizon) in zip(names, cells, strict=True):
            if name not in fields:
                options = self.plan.settings.checkpoints, self.plan.settings.restarts
                fields[name] = Field.of(problem.built, adversary.built, horizon, keys, *options)
        return [fields[name] for name in names]

    def _measure(self, batch: Batch) -> list[Rows]:
        cells, rows = [self.cells[index] for index in batch.cells], []
        entries = zip(self._fields_of(batch), (cell.learner.built for cell in cells), strict=True)
        for index, scored in zip(batch.cells, regrets_together(list(entries)), strict=True):
            plotted = batch.seeds[0] == 0 and self.plan.is_plotted(batch.horizon)
            lines = paths(self.cells[index], scored.regret) if plotted else None
            rows.append(measured_rows(self.fingerprints[index], batch.seeds, scored, lines))
        return rows
