"""Sweeps across real processes on loopback: workers, kills, devices and two commands at once."""

import os
import signal
import subprocess
import sys
import time

import distributed
import psutil
import pytest

from olwd_jax.experiments import load_results, run_config

CONFIG = """
horizons = [20]
seeds = 48
checkpoints = 1
[[problems]]
kind = "experts"
[[learners]]
kind = "hedge"
sweep.learning_rate = [0.5, 1.0, 2.0, 4.0, 8.0]
[[adversaries]]
kind = "iid"
sample = "processes_own:coin"
"""
MEMORY = 0.008  # Thirty batches of eight runs.


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    source = "import jax\ndef coin(key): return jax.random.uniform(key, (2,))"
    (folder / "processes_own.py").write_text(source)
    (folder / "config.toml").write_text(CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        yield folder / "config.toml"


@pytest.fixture(scope="module")
def whole(config):
    return run_config(config, config.parent / "whole", memory=MEMORY)


@pytest.fixture
def start(config, tmp_path):
    started = []

    def start(*options, **environment):
        command = [sys.executable, "-m", "olwd_jax", "run", config, "--out", tmp_path]
        started.append(
            psutil.Popen(
                [*command, "--memory", str(MEMORY), *options],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                env=os.environ | environment,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()


def first_batch(process, folder):
    while not list(folder.glob("parts/*.parquet")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def finishes(process, folder, whole):
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    stored = load_results(folder)
    assert stored.results.equals(whole.results)
    assert stored.curves.equals(whole.curves)
    return errors


def test_local_workers_listen_on_loopback_and_one_may_be_lost(start, tmp_path, whole):
    first_batch(process := start("--workers", "2"), tmp_path)
    family = [process, *process.children(recursive=True)]
    listening = {p: [c for c in p.net_connections() if c.status == "LISTEN"] for p in family}
    workers = [child for child in family[1:] if listening[child]]
    workers[0].kill()
    assert len(workers) == 2
    assert {c.laddr.ip for each in listening.values() for c in each} == {"127.0.0.1"}
    finishes(process, tmp_path, whole)


@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_the_same_command_finishes_after_a_kill(start, config, tmp_path, whole, stop, capsys):
    first_batch(process := start(), tmp_path)
    process.send_signal(stop)
    errors = process.communicate()[1]
    assert "Traceback" not in errors
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[stop]
    assert run_config(config, tmp_path, memory=MEMORY).results.equals(whole.results)
    assert "of 240 runs are already in" in capsys.readouterr().err


@pytest.mark.slow
def test_two_commands_on_one_folder(start, tmp_path, whole):
    first, second = start(), start()
    finishes(first, tmp_path, whole)
    finishes(second, tmp_path, whole)
    assert not (tmp_path / "previous").exists()


@pytest.mark.slow
def test_an_existing_cluster_needs_none_of_the_users_files(start, tmp_path, whole, monkeypatch):
    monkeypatch.setattr(sys, "path", [p for p in sys.path if "processes" not in p])
    addresses = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", **addresses) as cluster:
        finishes(start("--cluster", cluster.scheduler_address), tmp_path, whole)


def test_a_batch_is_shared_among_all_devices():
    code = """
import jax, numpy as np, olwd_jax as olwd
from olwd_jax.analysis import _together
seen, real = set(), _together.play_runs
def spy(*args, **options):
    record = real(*args, **options)
    seen.update(record.losses.devices())
    return record
_together.play_runs = spy
coins = olwd.adversaries.IID(lambda key: jax.random.uniform(key, (2,)))
game = olwd.problems.Experts(), olwd.learners.Hedge(), coins
table = olwd.sweep(*game, horizons=9, seeds=9, checkpoints=1)
with jax.default_device(jax.devices()[0]):
    alone = olwd.policy_regret(*game, horizon=9, runs=9)
np.testing.assert_allclose(table["regret"], alone.regret, atol=1e-5)
print(len(seen))
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"2"
