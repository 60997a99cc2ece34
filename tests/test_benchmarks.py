"""The benchmark suite leaves nothing public out."""

import inspect
import re
from pathlib import Path

import typer

import olwd_jax as olwd
from olwd_jax.cli import app

JOBS = Path(__file__).parents[1] / "benchmarks" / "jobs"


def test_every_function_has_a_job():
    text = "".join(file.read_text(encoding="utf-8") for file in JOBS.glob("*.py"))
    homes = olwd, olwd.analysis, olwd.mdp, olwd.problems, olwd.search
    names = {n for home in homes for n in home.__all__ if inspect.isfunction(getattr(home, n))}
    assert len(names) > 60
    assert names <= set(re.findall(r"\w+", text))


def test_every_command_has_a_job():
    text = (JOBS / "commands.py").read_text(encoding="utf-8")
    assert set(typer.main.get_command(app).commands) <= set(re.findall(r'"(\w+)[ "]', text))
