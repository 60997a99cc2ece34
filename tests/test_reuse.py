"""New array values, in a call or in a new problem, need no compilation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import olwd_jax as olwd
from olwd_jax import mdp


def own_problem(size):
    space = olwd.spaces.Box(-size, size)
    return olwd.make_problem(lambda k, x, w: k * x + w, lambda k, x, w: x**2, size, space)


def totals(size):
    return olwd.counterfactual_totals(own_problem(size), np.full(5, size), np.full(9, size))


def regret(size):
    learner, wave = olwd.learners.Hedge(size), olwd.adversaries.Constant([size, 0.0])
    return olwd.policy_regret(olwd.problems.Experts(), learner, wave, horizon=9).regret


def control(size):
    plant, wave = olwd.problems.DisturbedLQ(size, 1.0), olwd.adversaries.Sinusoid(size)
    return olwd.play(plant, olwd.learners.GPC(2, size), wave, horizon=9).losses


def gradient(size):
    return olwd.search.value_and_gradient(own_problem(size), size, jnp.full((3, 9), size))[1]


def plan(size):
    return mdp.solve(mdp.forest(fire=size, discount=size)).values


def sampled(size):
    adversary = olwd.adversaries.IID(olwd.spaces.Box([0.0, 0.0], size).sample)
    return olwd.play(olwd.problems.Experts(), olwd.learners.Fixed(0), adversary, horizon=9).losses


def simulator(size):
    return mdp.inflated(mdp.forest(discount=size), 2)[0].discount


@pytest.mark.parametrize("job", [totals, regret, control, gradient, plan, sampled, simulator])
def test_a_second_call_compiles_nothing(job, caplog):
    with jax.log_compiles():
        first = job(0.3)
        assert "Compiling" in caplog.text
        caplog.clear()
        second = job(0.6)
    assert "Compiling" not in caplog.text
    assert not np.array_equal(first, second)
