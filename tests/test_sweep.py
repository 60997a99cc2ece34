"""`olwd.sweep`: batching changes no number, and nothing is computed twice, lost or stale."""

import errno
import functools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow.parquet as pq
import pytest

import olwd_jax as olwd
from olwd_jax import adversaries as A, learners as L, problems as P
from olwd_jax.analysis import _together
from olwd_jax.experiments import _measure, load_results, merge_shards

EXPERTS = P.Experts(3)
COINS = A.IID(lambda key: jax.random.uniform(key, (3,)))
HEDGES = olwd.vary(L.Hedge, learning_rate=[0.5, 2.0])


def small(learners=HEDGES, adversary=COINS, **options):
    """Batches of four runs."""
    options = {"horizons": 20, "seeds": 4, "checkpoints": 1, "memory": 0.004} | options
    return olwd.sweep(EXPERTS, learners, adversary, **options)


def spy(monkeypatch, holder, name):
    calls, real = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *args: calls.append(args) or real(*args))
    return calls


@pytest.fixture
def batches(monkeypatch):
    return spy(monkeypatch, _measure.Meter, "__call__")


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr("olwd_jax.experiments._report.write_report", lambda *args: None)


def plant(pole, kind=P.DisturbedLQ):
    return kind(pole, 1.0)


def switching(price):
    return P.SwitchingCost(price=price)


@pytest.mark.parametrize(
    ("problems", "learners", "adversaries"),
    [
        pytest.param(
            olwd.vary(plant, pole=[0.5, 1.1]),
            olwd.vary(functools.partial(L.GPC, 2), learning_rate=[0.1, 1.0]),
            olwd.vary(functools.partial(A.Sinusoid, period=9), noise=[0.2, 1.0]),
            id="oblivious",
        ),
        pytest.param(
            olwd.vary(switching, price=[0.2, 0.9]), HEDGES, olwd.vary(A.PunishLast), id="adaptive"
        ),
        pytest.param(
            olwd.vary(functools.partial(plant, kind=P.OnlineLQR), pole=[0.5, 1.1]),
            olwd.vary(L.RERM, strength=[0.5, 2.0]) + olwd.vary(L.BPC, exploration=[0.5, 1.0]),
            olwd.vary(A.Constant, value=[0.5, 1.0]),
            id="noisy",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_each_row_is_that_run_of_policy_regret(problems, learners, adversaries, batches):
    table = olwd.sweep(problems, learners, adversaries, horizons=30, seeds=3, checkpoints=1)
    assert len(batches) == len({learner.label for learner in learners})
    games = [(p, each, a) for p in problems for a in adversaries for each in learners]
    alone = [olwd.policy_regret(*(v.built for v in game), horizon=30, runs=3) for game in games]
    for name in ("learner_loss", "comparator_loss", "regret"):
        expected = np.concatenate([getattr(result, name) for result in alone])
        np.testing.assert_allclose(table[name], expected, rtol=1e-3, atol=1e-2)
    for row, game in zip(table.to_pylist()[::3], games, strict=True):
        assert all(row[key] == value for v in game for key, value in v.swept.items())


def test_learners_in_other_batches_share_the_comparators(monkeypatch, batches):
    solved = spy(monkeypatch, _together, "comparators")
    small()
    assert (len(batches), len(solved)) == (2, 1)


def test_more_seeds_and_learners_compute_only_what_is_new(tmp_path, batches):
    first = small(out=tmp_path)
    more = [HEDGES, olwd.vary(L.Hedge, learning_rate=[1.0])]
    batches.clear()
    table = small(more, seeds=8, out=tmp_path)
    assert sum(batch.runs for _, batch in batches) == 24 - 8
    assert table.equals(small(more, seeds=8))
    assert table["regret"].take([0, 1, 2, 3, 8, 9, 10, 11]).equals(first["regret"])
    assert load_results(tmp_path).results.equals(table)


def test_another_dtype_or_version_reuses_nothing_and_destroys_nothing(
    tmp_path, batches, monkeypatch
):
    small(out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("importlib.metadata.version", lambda name: "99")
        small(out=tmp_path)
    with jax.enable_x64(True):
        small(out=tmp_path)
    assert len(batches) == 6
    small(out=tmp_path)
    assert len(batches) == 6
    assert len(list((tmp_path / "previous").iterdir())) == 3


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
@pytest.mark.parametrize("writes", [1, 3])
def test_a_stop_in_any_write_keeps_what_has_finished(tmp_path, monkeypatch, batches, stop, writes):
    whole, real, left = small(), pq.write_table, iter(range(writes, -1, -1))

    def write(table, file, **options):
        if not next(left):
            file.write(b"PAR1")
            raise stop
        real(table, file, **options)

    with monkeypatch.context() as patch:
        patch.setattr(pq, "write_table", write)
        with pytest.raises(type(stop)):
            small(out=tmp_path)
    assert not (tmp_path / "results.parquet").exists()
    batches.clear()
    assert small(out=tmp_path).equals(whole)
    assert len(batches) == max(0, 2 - writes)


def test_a_damaged_batch_is_computed_again(tmp_path, batches):
    whole = small(out=tmp_path)
    part = next((tmp_path / "parts").iterdir())
    part.write_bytes(part.read_bytes()[:-100])
    assert small(out=tmp_path).equals(whole)
    assert len(batches) == 3


def test_shards_merge_to_the_whole(tmp_path):
    folders = [tmp_path / name for name in "abc"]
    shards = [small(seeds=8, shard=(i, 3), out=folders[i - 1]) for i in (1, 2, 3)]
    assert sorted(map(len, shards)) == [4, 4, 8]
    with pytest.raises(ValueError, match="8 of the sweep's 16 runs are not in"):
        merge_shards(folders[:2], tmp_path / "all")
    assert merge_shards(folders, tmp_path / "all").results.equals(small(seeds=8))
    small(shard=(0, 3), out=folders[0])
    with pytest.raises(ValueError, match="different sweeps"):
        merge_shards(folders, tmp_path / "all")


def test_one_bad_seed_costs_only_its_own_runs():
    def sample(key):
        return jnp.where(jax.random.uniform(key) < 0.04, jnp.nan, jnp.ones(3))

    table = small(L.Hedge(), A.IID(sample), horizons=8, seeds=8).to_pydict()
    assert set(table["status"]) == {"ok", "failed"}
    for status, error, regret in zip(table["status"], table["error"], table["regret"], strict=True):
        assert regret == 0 if status == "ok" else "NaN" in error


def test_a_guarantee_is_given_only_where_it_applies():
    game, learner = P.MovementGame(), L.LazyProjectedGradient()
    moves = {"inside": A.Constant([0.5, 0, 0]), "outside": A.Constant([5.0, 0, 0])}
    table = olwd.sweep(game, learner, moves, horizons=20, checkpoints=1)
    assert table["guarantee"].to_pylist() == [float(learner.guarantee(game, 20).bound), None]
    moves = [A.PunishLast(), A.Constant([1.0, 0])]
    table = olwd.sweep(switching(1), L.LazyHedge(), moves, horizons=20, checkpoints=1)
    assert table["guarantee"].is_valid().to_pylist() == [False, True]


def test_the_compilation_cache_is_on_only_during_a_sweep(monkeypatch):
    seen, real = [], _measure.Meter.__call__

    def call(*args):
        seen.append(jax.config.jax_compilation_cache_dir)
        return real(*args)

    monkeypatch.setattr(_measure.Meter, "__call__", call)
    before = dict(jax.config.values)
    small()
    assert seen[0].endswith("compiled")
    assert jax.config.values == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learners": L.Hedge}, "got the class Hedge"),
        ({"learners": []}, "at least one learner"),
        ({"learners": HEDGES * 2}, "occurs twice"),
        ({"learners": L.GPC()}, "gpc on experts: GPC needs a linear problem"),
        ({"horizons": [0]}, "greater than 0"),
        ({"seeds": 10**6}, "2,000,000 runs, and the limit"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        small(**options)


def test_rates_and_best_policies_are_read_from_the_table():
    table = olwd.sweep(EXPERTS, L.Fixed(0), A.Constant([1.0, 0.75, 0.5]), horizons=[4, 8, 32])
    (rate,) = olwd.fit_rates(table).to_pylist()
    assert (rate["learner"], rate["growth"]) == ("fixed", "power")
    assert (rate["exponent"], rate["constant"]) == pytest.approx((1, 0.5))
    assert json.loads(table["comparator_policy"][0].as_py()) == {"policy": 2}
    with pytest.raises(ValueError, match="3 or more"):
        olwd.fit_rates(table.slice(1))


def test_restarts_reach_the_comparator(monkeypatch):
    calls = spy(monkeypatch, _together, "comparators")
    small(restarts=3)
    assert {rules.restarts for rules, _ in calls} == {3}
