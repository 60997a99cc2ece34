"""Run `olwd mdp` from start to end."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...mdp import gap
from .._cache import compilation_cache_on
from .._errors import USER_ERRORS, describe
from .._folder import check_writable, staging
from .._progress import Steps, print_table
from ._config import MDPConfig, read_source
from ._measure import Outcome, Task, tabulate
from ._plan import Method, build_mdps, build_methods
from ._report import COLUMNS, by_mdp, rows, write_report


def _measure(task: Task, name: str, method: Method, config: MDPConfig, folder: Path) -> Outcome:
    try:
        learned = method(task.mdp, samples=config.samples, runs=config.seeds)
        gaps = gap(task.mdp, learned.curve.policies)
    except USER_ERRORS as error:
        nothing = np.empty((config.seeds, 0))
        return Outcome(task, name, nothing[0], nothing, error=describe(error, folder))
    bounds = None if learned.certificate is None else np.asarray(learned.certificate)
    return Outcome(task, name, learned.curve.samples, gaps, bounds)


def _print_tables(outcomes: list[Outcome]) -> None:
    for label, group in by_mdp(outcomes).items():
        title = f"{label}: the optimal return is {group[0].task.optimum:.8g}"
        print_table(title, [row[:-1] for row in (COLUMNS, *rows(group))])


def run_mdp(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    discount: float | None = None,
    samples: int | None = None,
    seeds: int | None = None,
) -> pa.Table:
    """Run a config or a Gymnasium name, write the tables and the report, and return the runs.

    Options that are given replace the config's. Files from an earlier run move under
    `out/previous`. If a method fails, the rest are run and stored before the error is raised.
    """
    config, folder = read_source(source, discount=discount, samples=samples, seeds=seeds)
    out, steps = Path(out), Steps()
    with steps.bar, compilation_cache_on():
        mdps, methods = build_mdps(config, folder), build_methods(config, folder)
        check_writable(out)
        tasks = [Task.of(label, mdp) for label, mdp in mdps.items()]
        jobs = [(task, name) for task in tasks for name in methods]
        outcomes = [
            _measure(task, name, methods[name], config, folder)
            for task, name in steps.each(jobs, lambda job: f"{job[1]} on {job[0].label}")
        ]
        tables = tabulate(outcomes, config)
        with staging(out, anew=True) as scratch:
            for name, table in tables.items():
                pq.write_table(table, scratch / f"{name}.parquet")
        with staging(out, anew=False) as scratch:
            write_report(outcomes, config, scratch)
    _print_tables(outcomes)
    steps.say(f"Wrote results.parquet, curves.parquet, report.html to {out}")
    if failed := [f"{o.method} on {o.task.label}: {o.error}" for o in outcomes if o.error]:
        raise ValueError("\n".join(failed))
    return tables["results"]
