"""Cut a sweep into batches that each need one compilation and fit a memory budget.

The cut depends on the plan and the budget alone. So every shard finds the same batches, and a sweep
that is resumed repeats an undisturbed one bit for bit.
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..numerics import even_size, float_dtype, structure
from ._plan import Plan
from ._variants import grouped

MEMORY = 1.0
"""The default budget of a batch, in GB."""

# The copies of a run's moves and losses that are alive at once.
_COPIES = 4
# A short run counts as this large, so that a stop loses little and workers have batches to share.
_LEAST_BYTES = 1e6


class Batch(NamedTuple):
    """Some seeds of some cells."""

    cells: tuple[int, ...]
    seeds: Sequence[int]
    width: int
    """The seeds are filled up to this many, to share the compilation of their neighbours."""
    horizon: int
    program: int
    """Equal for batches that share compiled code."""

    @property
    def runs(self) -> int:
        return len(self.cells) * len(self.seeds)


def _pieces[Item](items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    size = even_size(len(items), max(1, most))
    return [items[start : start + size] for start in range(0, len(items), size)]


def lay_out(plan: Plan, memory: float = MEMORY) -> list[Batch]:
    """Check the plan and cut it. Batches that share comparators follow one another."""
    if not 0 < memory < np.inf:
        raise ValueError(f"`memory` must be a positive number of GB, got {memory}.")
    sizes, settings, batches = plan.check(), plan.settings, []
    problems, adversaries, learners = (
        [structure((variant.built, role == "adversary" and variant.built.random)) for variant in v]
        for role, v in plan.variants.items()
    )
    teams = grouped(range(len(learners)), learners.__getitem__).values()
    families = grouped(sizes, lambda at: (problems[at[0]], adversaries[at[1]], sizes[at])).values()
    numbers = np.arange(np.prod(plan.shape)).reshape(plan.shape)
    programs: dict[Hashable, int] = {}
    for (length, horizon), pairs in itertools.product(enumerate(plan.horizons), families):
        each_round = sizes[pairs[0]] + min(settings.checkpoints, horizon) + 2
        size = _COPIES * float_dtype().itemsize * horizon * each_round
        runs = int(1e9 * memory / max(size, _LEAST_BYTES))
        width = len((ranges := _pieces(range(settings.seeds), runs))[0])
        for fields in _pieces(pairs, runs // width // max(map(len, teams))):
            for seeds, team in itertools.product(ranges, teams):
                for players in _pieces(team, runs // width // len(fields)):
                    cells = tuple(int(numbers[*f, p, length]) for f in fields for p in players)
                    kind = horizon, pairs[0], team[0], len(cells)
                    program = programs.setdefault(kind, len(programs))
                    batches.append(Batch(cells, seeds, width, horizon, program))
    return batches


def unfinished(batches: Iterable[Batch], done: np.ndarray) -> Iterator[Batch]:
    """The batches less the runs that are `done`, which has axes `[cell, seed]`."""
    for batch in batches:
        seeds = np.asarray(batch.seeds)
        progress = {cell: done[cell, seeds].tobytes() for cell in batch.cells}
        for cells in grouped(batch.cells, progress.get).values():
            if left := seeds[~done[cells[0], seeds]].tolist():
                width = batch.width if 4 * len(left) > 3 * batch.width else len(left)
                yield batch._replace(cells=tuple(cells), seeds=left, width=width)
