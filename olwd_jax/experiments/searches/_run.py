"""Run a search from start to end, with progress and a table on the terminal."""

import json
import os
from pathlib import Path

from ...search import Found, Progress, save
from .._cache import compilation_cache_on
from .._config import read_config
from .._errors import blaming
from .._folder import check_writable, staging
from .._progress import Steps, print_table
from ._config import SEARCHES, SearchConfig, arguments
from ._report import write_report
from ._summary import rows, summarise

FOUND, FACTS = "found.npz", "search.json"


def _show(steps: Steps, progress: Progress) -> None:
    steps.bar.update(
        steps.task, description=str(progress), completed=progress.step, total=progress.steps
    )


def search_config(path: str | os.PathLike[str], out: str | os.PathLike[str]) -> Found:
    """Run the search at `path`, and write what it finds and a report to the folder `out`.

    Files from an earlier search there are moved under `out/previous`, never overwritten.
    """
    path, out, steps = Path(path), Path(out), Steps()
    config, folder = read_config(path, SearchConfig), path.resolve().parent
    with steps.bar, compilation_cache_on():
        given = arguments(config, folder)
        check_writable(out)
        with blaming(f'find = "{config.find}"', folder):
            found = SEARCHES[config.find](**given, progress=lambda now: _show(steps, now))
            with staging(out, anew=True) as scratch:
                save(scratch / FOUND, found)
            facts = summarise(found, config, given)
        with staging(out, anew=False) as scratch:
            (scratch / FACTS).write_text(json.dumps(facts, indent=2), encoding="utf-8")
            write_report(found, config, facts, scratch)
    print_table(config.title, [("Quantity", "Value"), *rows(facts)])
    steps.say(f"Wrote {FOUND}, {FACTS} and report.html to {out}")
    return found
