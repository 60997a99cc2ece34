"""Fitting a rate, and the rates of the default learners on the paper's examples.

Those of D.3 and D.6 are tested with the control learners.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from games import PROBLEMS, draw

import olwd_jax as olwd
from olwd_jax import adversaries as A, learners as L
from olwd_jax.analysis import fit_rate, regret_rate
from olwd_jax.problems import DisturbedLQ, Experts, NonlinearControl
from olwd_jax.spaces import Box

T = np.array([1000, 4000, 16000])


@pytest.mark.parametrize("exponent", [0.25, 0.5, 2 / 3, 1])
def test_a_power_is_recovered(exponent):
    rate = fit_rate(T, 3 * T**exponent)
    assert (rate.growth, rate.upper) == ("power", np.inf)
    assert (rate.exponent, rate.constant) == pytest.approx((exponent, 3))


def test_the_interval_covers_the_exponent_as_often_as_it_says():
    rng = np.random.default_rng(0)
    tables = T[:, None] ** 0.5 * (1 + 0.2 * rng.normal(size=(100, 3, 8)))
    rates = [fit_rate(T, table, confidence=0.8) for table in tables]
    assert 70 <= sum(rate.lower < 0.5 < rate.upper for rate in rates) <= 90


@pytest.mark.parametrize(
    ("regret", "growth"),
    [
        (5 * np.log(T), "logarithmic"),
        ([10, 1000, 10], "irregular"),
        ([5.3, 3.2, 33.2], "irregular"),
        (np.log(T) - 6, "logarithmic"),
        ([7, 7, 7], "logarithmic"),
        (1 / T, "logarithmic"),
        ([1, -1, 5], "negative"),
        ([1, 2, np.inf], "diverged"),
    ],
)
def test_no_exponent_is_given_where_it_means_nothing(regret, growth):
    rate = fit_rate(T, regret)
    assert rate.growth == growth
    assert np.isnan(rate.exponent)
    assert str(rate).startswith("no exponent")


@pytest.mark.parametrize("regret", [[5.3, 5.4, 33.2], 200 + np.sqrt(T), np.sqrt(T) - 25])
def test_faster_growth_is_not_called_logarithmic(regret):
    assert fit_rate(T, regret).growth == "power"


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="3 or more distinct"):
        fit_rate([10, 10, 20], [1, 2, 3])
    with pytest.raises(ValueError, match="horizon, seed"):
        fit_rate(T, np.ones((8, 3)))


@pytest.mark.slow
def test_a_diverged_run_is_not_averaged_in():
    game = DisturbedLQ(1.5, 1), L.Fixed([[0.0]]), A.Constant(1.0)
    assert regret_rate(*game, horizons=[30, 31, 32], runs=1).growth == "diverged"


def hardest(problem, learner, *, runs=64, horizons=T):
    """The rate against the oblivious adversary that leaves most regret at each horizon."""
    corners = draw(problem.moves, 4, 0, edge=True)
    coin = A.IID(lambda key: A.BreakLeader().move(problem, 1 + jax.random.bernoulli(key), key))

    def regrets(horizon):
        holds = 1, math.isqrt(horizon), horizon // 8
        rivals = [A.BreakLeader(hold=hold) for hold in holds] + [coin] * bool(runs)
        rivals += [A.Switching(corners, hold) for hold in (*holds, horizon)]
        if getattr(problem, "transitions", np.zeros(1)).shape == (2, 2, 2):
            rivals += [A.RotatingLosses()]
        draws = isinstance(learner, L.FTPL | L.Hedge | L.LazyHedge)
        for each in rivals:
            count = runs if draws or each.random else 1
            result = olwd.policy_regret(problem, learner, each, horizon=horizon, runs=count)
            yield np.broadcast_to(result.regret, max(runs, 1))

    horizons = np.asarray(horizons).tolist()
    rate = fit_rate(horizons, np.stack([max(regrets(t), key=np.mean) for t in horizons]))
    return rate


@pytest.mark.slow
def test_hedge_has_the_rate_of_the_lower_bound():
    assert 0.4 < hardest(Experts(), L.Hedge(), runs=512).exponent < 0.6


@pytest.mark.slow
def test_the_trackers_regret_is_logarithmic():
    assert hardest(PROBLEMS["tracking"](), L.Tracker(), runs=0).growth == "logarithmic"


def _linear_losses():
    """D.5 with losses that are linear in the state, so that fair signs force the root of T."""
    return NonlinearControl(
        0.3, 1, loss=lambda policy, x, z: (1 + x @ z) / 2, moves=Box(-jnp.ones(1), 1)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "learner", "least"),
    [
        (PROBLEMS["isotron"], L.RERM(), 0),
        (PROBLEMS["rotating mdp"], L.OREPS(), 0.4),
        (PROBLEMS["rotating mdp"], L.MDPE(), 0.4),
        (PROBLEMS["rotating mdp"], L.RERM(), 0.4),
        (PROBLEMS["nonlinear"], L.OnlineGradientDescent(), 0),
        (_linear_losses, L.OnlineGradientDescent(), 0.4),
        (PROBLEMS["movement"], L.LazyProjectedGradient(), 0.4),
        (PROBLEMS["switching"], L.LazyHedge(), 0.4),
    ],
)
def test_a_default_learners_exponent(problem, learner, least):
    assert least < hardest(problem(), learner, runs=64 if least else 8).exponent <= 0.6


@pytest.mark.slow
def test_ftpl_has_sublinear_regret_on_an_mdp():
    """Its one draw gives its regret long tails, so even 1,024 runs leave a wide interval."""
    assert hardest(PROBLEMS["rotating mdp"](), L.FTPL(), runs=1024).upper < 1
