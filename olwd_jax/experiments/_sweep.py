"""Carry a plan out, for `olwd.sweep` and `olwd run` alike."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..numerics import as_count
from ._batches import MEMORY, Batch, lay_out, unfinished
from ._cache import compilation_cache_on
from ._cluster import connect, on_cluster
from ._config import Settings, validated
from ._folder import check_writable
from ._measure import Meter
from ._parts import Parts
from ._plan import Manifest, Plan
from ._progress import Steps
from ._report import publish
from ._results import Results, tabulate
from ._rows import SCHEMA
from ._variants import as_variants

MOST_WORKERS = 256


@dataclasses.dataclass(frozen=True)
class Resources:
    """Where a sweep runs, and which share of it. See `sweep`."""

    workers: int | None = None
    cluster: str | None = None
    shard: tuple[int, int] | None = None
    memory: float = MEMORY

    def __post_init__(self) -> None:
        if self.workers is not None and self.cluster is not None:
            raise ValueError("Give `workers` or `cluster`, not both.")
        if self.workers is not None and as_count("workers", self.workers) > MOST_WORKERS:
            raise ValueError(f"`workers` must be at most {MOST_WORKERS}, got {self.workers}.")
        if self.shard is not None:
            index, count = self.shard
            if as_count("shard", index, least=0) > as_count("the number of shards", count):
                raise ValueError(f"There is no shard {index} of {count}.")

    def share(self, batches: list[Batch]) -> list[Batch]:
        """Shards 0 and N are the same, so a job array may count from either 0 or 1."""
        index, count = self.shard or (0, 1)
        return batches[index % count :: count]


def _measure(meter: Meter, batches: list[Batch], parts: Parts, on: Resources, steps: Steps) -> None:
    total, kept = sum(batch.runs for batch in batches), 0
    steps.begin(f"{total:,} runs", sum(batch.runs * batch.horizon for batch in batches))
    with contextlib.ExitStack() as stack:
        if batches and (on.workers or on.cluster):
            client = stack.enter_context(connect(on.workers, on.cluster))
            finished = on_cluster(client, meter, batches)
        else:
            finished = ((batch, meter(batch)) for batch in batches)
        try:
            for batch, rows in finished:
                parts.add(rows)
                kept += batch.runs
                steps.advance(batch.runs * batch.horizon)
        except (KeyboardInterrupt, OSError) as stop:
            stop.add_note(f"{kept:,} of {total:,} new runs finished. Run it again to do the rest.")
            raise


def gather(manifest: Manifest, parts: Parts, wanted: np.ndarray | bool = True) -> Results:
    """The tables of the `wanted` runs, which has axes `[cell, seed]`. All must be there."""
    rows, places = parts.find(manifest, SCHEMA.names)
    if missing := int(np.sum(wanted & (places < 0))):
        raise ValueError(
            f"{missing:,} of the sweep's {places.size:,} runs are not in {parts.folder}. "
            "Finish every shard, each with the same config and `memory`."
        )
    return tabulate(manifest.about, rows, np.where(wanted, places, -1))


def carry_out(plan: Plan, out: Path, on: Resources, steps: Steps) -> Results:
    """Measure what `out` does not hold yet, and give the tables of the sweep or of its shard."""
    with compilation_cache_on():
        batches, parts = on.share(lay_out(plan, on.memory)), Parts(out)
        manifest = plan.manifest()
        check_writable(out)
        if on.shard is not None:
            parts.write_manifest(manifest)
        done = parts.done(manifest)
        wanted = np.zeros_like(done)
        for batch in batches:
            wanted[np.ix_(batch.cells, batch.seeds)] = True
        if reused := int(np.sum(wanted & done)):
            steps.say(f"{reused:,} of {wanted.sum():,} runs are already in {out}.")
        left = list(unfinished(batches, done))
        _measure(Meter(plan, manifest.fingerprints), left, parts, on, steps)
    steps.begin("Writing the results", 1)
    return gather(manifest, parts, wanted)


def sweep(
    problems: Any,
    learners: Any,
    adversaries: Any,
    *,
    horizons: int | Sequence[int],
    seeds: int = 1,
    checkpoints: int = 10,
    restarts: int | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    shard: tuple[int, int] | None = None,
    memory: float = MEMORY,
) -> pa.Table:
    """The policy regret of every learner on every problem against every adversary, a run to a row.

    Args:
        problems, learners, adversaries: Each is one object, a list, or a dict by label. An entry
            may be the result of `vary`, whose settings become columns.
        horizons: The lengths of the games.
        seeds: How many. Seed `s` is run `s` of `policy_regret` with key 0.
        checkpoints: The points of each regret curve in `out`. Each needs a comparator.
        restarts: The most starts of each comparator, as for `best_in_hindsight`.
        out: A folder for the tables and the report. Runs that it already holds are not repeated.
        workers: Start this many processes on this machine.
        cluster: The address of a `dask.distributed` scheduler.
        shard: `(I, N)` does only the I-th of N shares, for `merge_shards` to join.
        memory: The budget of one batch, in GB.
    """
    given = {"problem": problems, "adversary": adversaries, "learner": learners}
    numbers = {"horizons": np.atleast_1d(horizons).tolist(), "seeds": as_count("seeds", seeds)}
    checkpoints = as_count("checkpoints", checkpoints)
    points = 1 if out is None else checkpoints  # Only `out` gets curves.
    settings = validated(Settings, numbers | {"checkpoints": points, "restarts": restarts})
    plan = Plan(settings, {role: as_variants(role, x) for role, x in given.items()}, Path.cwd())
    on, steps = Resources(workers, cluster, shard, memory), Steps()
    with steps.bar:
        if out is None:
            with tempfile.TemporaryDirectory() as scratch:
                return carry_out(plan, Path(scratch), on, steps).results
        results = carry_out(plan, Path(out), on, steps)
        if shard is None:
            publish(results, Path(out))
    return results.results
