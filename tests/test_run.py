"""`olwd run` from config to files, against float64 loops on the plant x' = 0.9 x + u + w."""

import base64
import csv
import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import optimize, stats
from typer.testing import CliRunner

from olwd_jax.cli import app
from olwd_jax.experiments import load_results

STORED = Path(__file__).parent / "stored" / "format_1"
WIND = np.round(np.sin(np.arange(40) / 2), 3)
PLANT = 'kind = "disturbed_lq"\nA = [[0.9]]\nB = [[1.0]]'
TRACE = 'kind = "trace"\npath = "wind.csv"\ncolumns = ["wind"]'
FIXED = 'kind = "fixed"\npolicy = [[-0.5]]'
MODULE = """
import jax
import olwd_jax as olwd

def plant(seed):
    return olwd.problems.DisturbedLQ([[0.9]], [[1.0]])

def fixed(gain, size=None):
    return olwd.learners.Fixed([[gain]])

def steady(size):
    return olwd.adversaries.Constant(float(size))

def coin(key):
    return jax.random.rademacher(key, (1,), float)

class Broken(olwd.learners.Riccati):
    def act(self, carry, key):
        raise RuntimeError("no policy today")
"""


def total(gain, wind=WIND):
    x = loss = 0.0
    for w in wind:
        loss, x = loss + (1 + gain**2) * x**2, (0.9 + gain) * x + w
    return loss


def best_total(wind):
    return optimize.minimize_scalar(total, bounds=(-1.89, 0.09), args=(wind,)).fun


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    np.savetxt(folder / "wind.csv", WIND, header="wind")
    (folder / "run_own.py").write_text(MODULE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        yield folder


@pytest.fixture
def run(folder, tmp_path):
    def run(*learners, problem=PLANT, adversary=TRACE, top="horizons = [40]\nseeds = 3", code=0):
        entries = [f"[[learners]]\n{learner}" for learner in learners]
        entries += [f"[[problems]]\n{problem}", f"[[adversaries]]\n{adversary}"]
        config = folder / "config.toml"
        config.write_text("\n".join([top, "checkpoints = 2", *entries]), encoding="utf-8")
        result = CliRunner().invoke(
            app, ["run", str(config), "--out", str(tmp_path)], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return load_results(tmp_path).results.to_pylist(), result

    return run


def report(out):
    """The cells of the report's tables, and the texts in each of its figures."""
    page = (out / "report.html").read_text(encoding="utf-8")
    ranking = next(table for table in page.split("<table>")[1:] if "<th>Regret" in table)
    lines = re.findall("<tr><td.*", ranking.split("</table>")[0])
    rows = [re.findall("<td[^>]*>([^<]*)</td>", line) for line in lines]
    images = [base64.b64decode(image) for image in re.findall('base64,([^"]+)', page)]
    texts = [list(ElementTree.fromstring(image).itertext()) for image in images]
    return [list(map(html.unescape, row)) for row in rows], texts


def test_a_sweep_over_matrices_and_horizons_matches_a_loop(run, tmp_path):
    sweep = 'kind = "fixed"\nsweep.policy = [[[-0.2]], [[-0.5]]]'
    rows, result = run(sweep, top="horizons = [40, 1]\nseeds = 3")
    gains, curves = {"[[-0.2]]": -0.2, "[[-0.5]]": -0.5}, load_results(tmp_path).curves.to_pylist()
    assert [(row["policy"], row["horizon"], row["seed"]) for row in rows] == [
        (policy, horizon, seed) for policy in gains for horizon in (1, 40) for seed in range(3)
    ]
    assert [row["round"] for row in curves] == ([1] * 3 + [20, 40] * 3) * 2
    for row in rows + curves:
        wind = WIND[: row.get("round", row["horizon"])]
        paid, best = total(gains[row["policy"]], wind), best_total(wind)
        found = row["learner_loss"], row["comparator_loss"], row["regret"]
        assert found == pytest.approx((paid, best, paid - best), rel=1e-4, abs=1e-3)
    assert len(result.stderr.splitlines()) == 1  # No progress off a terminal.
    assert f"{total(-0.5):.5g}" in result.stdout


def test_one_seed_has_no_interval(run, tmp_path):
    (row,), _ = run(FIXED, top="horizons = [40]")
    assert row["learner_loss"] == pytest.approx(total(-0.5), rel=1e-5)
    assert "±" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_factories_for_every_role_and_settings_whose_names_clash(run):
    rows, _ = run(
        'kind = "python"\nfactory = "run_own:fixed"\ngain = -0.5\n'
        "sweep.size = [0.5, 9007199254740993]",
        problem='kind = "python"\nfactory = "run_own:plant"\nsweep.seed = [7]',
        adversary='kind = "python"\nfactory = "run_own:steady"\nsweep.size = [1, 2]',
    )
    assert [row["seed"] for row in rows] == [0, 1, 2] * 4
    assert {row["problem.seed"] for row in rows} == {7}
    assert [row["learner.size"] for row in rows[::3]] == ["0.5", "9007199254740993"] * 2
    assert [row["adversary.size"] for row in rows[::3]] == [1, 1, 2, 2]
    for row in rows:
        expected = total(-0.5, [row["adversary.size"]] * 40)
        assert row["learner_loss"] == pytest.approx(expected, rel=1e-5)


def test_learners_meet_the_same_random_moves_and_get_a_student_interval(run, tmp_path):
    batched = 'kind = "mini_batch"\nlearner = { kind = "fixed", policy = [[-0.9]] }'
    rows, _ = run(FIXED, batched, adversary='kind = "iid"\nsample = "run_own:coin"')
    best = [row["comparator_loss"] for row in rows]
    assert best[:3] == best[3:]
    assert len(set(best)) == 3
    # The gain -0.9 leaves the last coin as the state, whatever the coins are.
    assert [row["learner_loss"] for row in rows[3:]] == pytest.approx([39 * 1.81] * 3, rel=1e-5)
    regrets = [row["regret"] for row in rows[:3]]
    (shown,) = (row for row in report(tmp_path)[0] if row[0] == "fixed")
    assert float(shown[1]) == pytest.approx(np.mean(regrets), rel=1e-4)
    first, second = report(tmp_path)[0]
    behind = np.subtract(regrets, [row["regret"] for row in rows[3:]])
    assert (float(first[3]), float(second[3])) == pytest.approx((0, abs(behind.mean())), rel=1e-4)
    paired = stats.ttest_1samp(behind, 0).confidence_interval()
    assert float(second[4]) == pytest.approx((paired.high - paired.low) / 2, rel=0.05)
    assert float(shown[2]) == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(regrets), rel=0.05)


def test_flagged_runs_are_kept_and_ranked_last(run, tmp_path):
    rows, _ = run(
        'kind = "fixed"\nlabel = "wild"\npolicy = [[9.0]]',
        'kind = "python"\nlabel = "broken"\nfactory = "run_own:Broken"',
        'kind = "fixed"\nlabel = "idle"\npolicy = [[0.0]]',
        FIXED,
        code=3,
    )
    assert [row["status"] for row in rows] == ["diverged"] * 3 + ["failed"] * 3 + ["ok"] * 6
    assert rows[3]["regret"] is None
    assert rows[3]["error"] == "RuntimeError: no policy today (run_own.py, line 19)"
    assert rows[-1]["learner_loss"] == pytest.approx(total(-0.5), rel=1e-5)
    table, (figure,) = report(tmp_path)
    assert [row[0] for row in table] == ["fixed", "idle", "wild", "broken"]
    assert table[2][1:] == ["n/a"] * 6 + ["diverged in 3 of 3 runs"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("no policy today") < page.index("<th>Regret")
    assert "idle" in figure
    assert "wild" not in figure


def test_labels_are_shown_as_written(run, tmp_path):
    labels = ["<script>", "=1+1", "$x_$", "50%", "[bold]", "_x", "制御", "best fixed policy"]
    learners = (f'{FIXED}\nlabel = "{label}"' for label in labels)
    rows, result = run(*learners, top="horizons = [40]\nseeds = 3\nplots = {}")
    table, figures = report(tmp_path)
    assert [row["learner"] for row in rows[::3]] == [row[0] for row in table] == labels
    for label in labels:
        assert all(label in shown for shown in [result.stdout, *figures])
    assert [figure.count("best fixed policy") for figure in figures] == [1, 2, 2]
    with (tmp_path / "ranking.csv").open(encoding="utf-8") as file:
        assert [row["learner"] for row in csv.DictReader(file)] == [
            label.replace("=", "'=") for label in labels
        ]
    lines = (tmp_path / "ranking.tex").read_text(encoding="utf-8").splitlines()[5:10]
    escaped = [r"\textless{}script\textgreater{}", "=1+1", r"\$x\_\$", r"50\%", "{[}bold{]}"]
    assert [line.split(" & ")[0] for line in lines] == escaped
    assert [pdf.read_bytes()[:5] for pdf in (tmp_path / "figures").iterdir()] == [b"%PDF-"] * 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_a_label_and_does_not_run_it(run, tmp_path):
    label = "<script>document.title = 'ran'</script>"
    run(f'{FIXED}\nlabel = "{label}"')
    off = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = [f"--disable-{name}" for name in off] + ["--no-sandbox"] * (os.geteuid() == 0)
    flags += ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert f"<td>{html.escape(label, quote=False)}</td>" in page
    assert "<title>Policy regret</title>" in page


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def test_a_second_run_keeps_the_first(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    run(FIXED)
    first = files(tmp_path)
    assert "3 of 3 runs are already in" in run(FIXED)[1].stderr
    assert files(tmp_path) == first
    rows, _ = run('kind = "fixed"\npolicy = [[-0.2]]')
    assert rows[0]["learner_loss"] == pytest.approx(total(-0.2), rel=1e-5)
    (earlier,) = (tmp_path / "previous").iterdir()
    assert first.items() <= (files(tmp_path) | files(earlier)).items()


def test_the_report_is_rebuilt_from_the_tables_alone(run, tmp_path, tmp_path_factory):
    run(FIXED, top="horizons = [40]\nseeds = 3\nplots = {}")
    copy = tmp_path_factory.mktemp("copy")
    for table in tmp_path.glob("*.parquet"):
        shutil.copy(table, copy)
    assert CliRunner().invoke(app, ["report", str(copy)]).exit_code == 0
    assert files(copy) == {k: v for k, v in files(tmp_path).items() if not k.startswith("parts")}


def test_a_changed_trace_or_factory_is_not_taken_for_the_old_one(run, folder):
    learner = 'kind = "python"\nfactory = "run_edited:make"'
    for gain, wind in [(-0.5, WIND), (-0.5, 2 * WIND), (-0.25, 2 * WIND)]:
        np.savetxt(folder / "edited.csv", wind, header="wind")
        source = f"import olwd_jax as o\ndef make(): return o.learners.Fixed([[{gain}]])"
        (folder / "run_edited.py").write_text(source)
        sys.modules.pop("run_edited", None)
        rows, _ = run(learner, adversary=TRACE.replace("wind.csv", "edited.csv"))
        assert rows[0]["learner_loss"] == pytest.approx(total(gain, wind), rel=1e-5)


def test_format_1_still_opens():
    stored = load_results(STORED)
    rows = stored.results.to_pydict()
    # The states are 0, 1 and 1.5 + K, so the total is (1 + K²)(1 + (1.5 + K)²), least at -0.75.
    best = 1.5625**2
    assert rows["policy"] == ["[[0.0]]"] * 2 + ["[[-0.5]]"] * 2
    assert rows["seed"] == [0, 1, 0, 1]
    assert rows["status"] == ["ok"] * 4
    assert rows["learner_loss"] == [3.25, 3.25, 2.5, 2.5]
    assert rows["regret"] == pytest.approx([3.25 - best] * 2 + [2.5 - best] * 2, abs=1e-4)
    assert stored.curves["learner_loss"].to_pylist() == [0, 1, 3.25] * 2 + [0, 1.25, 2.5] * 2
    assert stored.metadata["format_version"] == 1
    assert stored.metadata["config"]["horizons"] == [3]
    assert stored.metadata["dtype"] == "float32"


def test_format_1_still_gives_a_report(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    assert CliRunner().invoke(app, ["report", str(tmp_path)]).exit_code == 0
    assert [row[0] for row in report(tmp_path)[0]] == [
        f"fixed (policy=[[{k}]])" for k in (-0.5, 0.0)
    ]


def test_new_tables_have_the_columns_of_format_1(run, tmp_path):
    run('kind = "fixed"\nsweep.policy = [[[-0.5]]]')
    for new, old in zip(load_results(tmp_path)[:2], load_results(STORED)[:2], strict=True):
        assert [field for field in new.schema if field.name != "comparator_policy"] == list(
            old.schema
        )


@pytest.mark.parametrize(
    ("metadata", "cause"), [({"format_version": "2"}, "has format 2"), ({}, "no format version")]
)
def test_other_formats_are_refused(tmp_path, metadata, cause):
    shutil.copy(STORED / "curves.parquet", tmp_path)
    table = load_results(STORED).results.replace_schema_metadata(metadata)
    pq.write_table(table, tmp_path / "results.parquet")
    with pytest.raises(ValueError, match=cause):
        load_results(tmp_path)
