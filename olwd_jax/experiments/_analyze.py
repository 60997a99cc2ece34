"""Run a config, and report what the theory says of its problems."""

import dataclasses
import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ._folder import staging
from ._outcomes import outcomes_of
from ._plan import Plan
from ._progress import Steps, print_table
from ._report import Gallery, render
from ._results import Results, write_results
from ._sweep import Resources, carry_out
from ._theory import SCHEMA, UNAVAILABLE, Row, theory_rows
from ._theory_report import section
from ._variants import grouped


class Analysis(NamedTuple):
    """What `olwd analyze` stores."""

    theory: pa.Table
    """One row for each problem, horizon and quantity, and one for each term of a bound."""
    regrets: Results


def _publish(rows: list[Row], results: Results, out: Path) -> tuple[pa.Table, list[dict[str, Any]]]:
    schema = SCHEMA.with_metadata(results.results.schema.metadata)
    theory = pa.Table.from_pylist(list(map(dataclasses.asdict, rows)), schema)
    about, outcomes = results.metadata, grouped(outcomes_of(results), lambda o: o.name("problem"))
    with staging(out, anew=True) as scratch:
        write_results(results, scratch)
        with (scratch / "theory.parquet").open("wb") as file:
            pq.write_table(theory, file)
        gallery = Gallery(scratch)
        sections = [
            section([row for row in rows if row.problem == name], met, gallery)
            for name, met in outcomes.items()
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
    with steps.bar:
        plan = Plan.of_config(Path(path))
        problems, learners = plan.variants["problem"], plan.variants["learner"]
        for problem in problems:
            if problem.built.moves is None:
                raise ValueError(
                    f"problem {problem.name!r} has no space of moves, and the theory is a worst "
                    'case over one. Build it with kind = "python" and `olwd.analysis.with_moves`.'
                )
        results = carry_out(plan, out, Resources(), steps)
        jobs, rows = list(itertools.product(problems, plan.horizons)), []
        for problem, horizon in steps.each(jobs, lambda job: f"{job[0].name} at {job[1]:,}"):
            rows += theory_rows(problem, learners, horizon, plan.folder, search=search)
        theory, sections = _publish(rows, results, out)
    for shown in sections:
        print_table(shown["name"], shown["table"])
    if missing := sum(row.kind == UNAVAILABLE for row in rows):
        steps.say(f"{missing} of the quantities could not be had: the report says why.")
    steps.say(f"Wrote the tables and report.html to {out}")
    return Analysis(theory, results)
