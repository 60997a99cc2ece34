"""`olwd analyze` from config to files, against the stored values of the switching game."""

import pyarrow.parquet as pq
import pytest
from theory_references import CASES
from typer.testing import CliRunner

from olwd_jax.cli import app
from olwd_jax.experiments import load_results

CASE = CASES["switching_cost_one"]
PLAYERS = """
horizons = [2, 4]
[[learners]]
kind = "follow_the_leader"
label = "<b>leader"
[[adversaries]]
kind = "constant"
value = 0
[[problems]]
"""


def analyze(tmp_path, problem):
    (tmp_path / "config.toml").write_text(PLAYERS + problem)
    return CliRunner().invoke(app, ["analyze", str(tmp_path / "config.toml"), "--out", tmp_path])


def test_the_table_holds_the_stored_values_and_the_page_shows_them(tmp_path):
    tables = (f"{key} = {CASE[key]}" for key in ("loss", "next_state", "initial_state"))
    result = analyze(tmp_path, "\n".join(['kind = "finite_game"', *tables]))
    assert result.exit_code == 0, result.output
    rows = pq.read_table(tmp_path / "theory.parquet").to_pylist()
    values = [row for row in rows if row["quantity"] == "Minimax regret, adaptive"]
    assert [row["kind"] for row in values] == ["exact"] * 2
    assert [row["upper"] for row in values] == pytest.approx(CASE["minimax_value"][1:4:2])
    whole, *terms = (r["value"] for r in rows if (r["quantity"], r["horizon"]) == ("Theorem 1", 4))
    assert values[1]["upper"] < whole == pytest.approx(sum(terms))
    assert len(load_results(tmp_path).results) == 2
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Stability of &lt;b&gt;leader" in page
    assert "Regret of &lt;b&gt;leader against constant" in page


def test_a_problem_without_moves_is_refused_before_anything_runs(tmp_path):
    result = analyze(tmp_path, 'kind = "double_integrator"')
    assert result.exit_code == 1
    assert "has no space of moves" in result.output
    assert not (tmp_path / "results.parquet").exists()


def test_the_theory_needs_no_players_and_a_value_of_zero_is_exact(tmp_path):
    """Policy 0 is the better one whatever happens, so nothing is lost."""
    (tmp_path / "config.toml").write_text(
        'horizons = [7]\n[[problems]]\nkind = "finite_game"\n'
        "loss = [[[0.1, 0.3]], [[0.7, 0.4]], [[0.2, 0.9]]]\n"
        "next_state = [[[0, 0]], [[0, 0]], [[0, 0]]]"
    )
    result = CliRunner().invoke(app, ["analyze", str(tmp_path / "config.toml"), "--out", tmp_path])
    assert result.exit_code == 0, result.output
    rows = pq.read_table(tmp_path / "theory.parquet").to_pylist()
    assert [(r["lower"], r["upper"]) for r in rows if "Minimax" in r["quantity"]] == [(0, 0)] * 2
    assert not (tmp_path / "results.parquet").exists()
