"""Run a config, and report what the theory says of its problems."""

import dataclasses
import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ._cache import compilation_cache_on
from ._config import TheoryConfig
from ._folder import check_writable, staging
from ._outcomes import outcomes_of
from ._plan import Plan
from ._progress import Steps, print_table
from ._report import Gallery, render
from ._results import Results, metadata_of, write_results
from ._sweep import Resources, carry_out
from ._theory import SCHEMA, UNAVAILABLE, Row, theory_rows
from ._theory_report import section
from ._variants import grouped


class Analysis(NamedTuple):
    """What `olwd analyze` stores."""

    theory: pa.Table
    """One row for each problem, horizon and quantity, and one for each term of a bound."""
    regrets: Results | None
    """None if the config has no adversaries."""


def _publish(
    rows: list[Row], plan: Plan, results: Results | None, out: Path
) -> tuple[pa.Table, list[dict[str, Any]]]:
    about = plan.manifest().about if results is None else results.metadata
    stamp = metadata_of(about) if results is None else results.results.schema.metadata
    theory = pa.Table.from_pylist(list(map(dataclasses.asdict, rows)), SCHEMA.with_metadata(stamp))
    outcomes = grouped([] if results is None else outcomes_of(results), lambda o: o.name("problem"))
    with staging(out, anew=True) as scratch:
        if results is not None:
            write_results(results, scratch)
        with (scratch / "theory.parquet").open("wb") as file:
            pq.write_table(theory, file)
        gallery = Gallery(scratch)
        sections = [
            section(own, outcomes.get(name, []), gallery)
            for name, own in grouped(rows, lambda row: row.problem).items()
        ]
        page = render("theory.html.jinja", config=about["config"], about=about, sections=sections)
        (scratch / "report.html").write_text(page, encoding="utf-8")
    return theory, sections


def analyze_config(
    path: str | os.PathLike[str], out: str | os.PathLike[str], *, search: bool = True
) -> Analysis:
    """As `run_config`, with `theory.parquet` besides and a report that is about the theory.

    Without `search`, a complexity, a stability or a mixing gap is given only where it is exact.
    """
    out, steps = Path(out), Steps()
    with steps.bar, compilation_cache_on():
        plan = Plan.of_config(Path(path), TheoryConfig)
        problems, learners = plan.variants["problem"], plan.variants["learner"]
        for problem in problems:
            if problem.built.moves is None:
                raise ValueError(
                    f"problem {problem.name!r} has no space of moves, and the theory is a worst "
                    'case over one. Build it with kind = "python" and `olwd.analysis.with_moves`.'
                )
        check_writable(out)
        results = carry_out(plan, out, Resources(), steps) if plan.variants["adversary"] else None
        jobs, rows = list(itertools.product(problems, plan.horizons)), []
        for problem, horizon in steps.each(jobs, lambda job: f"{job[0].name} at {job[1]:,}"):
            rows += theory_rows(problem, learners, horizon, plan.folder, search=search)
        theory, sections = _publish(rows, plan, results, out)
    for shown in sections:
        print_table(shown["name"], shown["table"])
    if missing := sum(row.kind == UNAVAILABLE for row in rows):
        steps.say(f"{missing} of the quantities could not be had: the report says why.")
    steps.say(f"Wrote the tables and report.html to {out}")
    return Analysis(theory, results)
