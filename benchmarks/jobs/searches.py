"""Gradients of rollouts, and the search for a policy."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import plain_jax as plain
import plain_searches
from race import Job, Race, normal

import olwd_jax as olwd
from olwd_jax import search

from .engine import gaussian


def plant(states, inputs):
    parts = *plain.lq_functions(*plain.random_plant(states, inputs)), jnp.zeros(states)
    return parts, olwd.make_problem(*parts, policies=olwd.spaces.Ball((inputs, states)))


def gradient(states, inputs, rollouts=1024, horizon=1000, checkpoint=None):
    (parts, problem), moves = plant(states, inputs), normal(rollouts, horizon, states)
    policy = 0.03 * normal(inputs, states)

    def mean_total(policy, moves):
        total = partial(plain.weighted_total, *parts, policy, weights=jnp.ones(horizon))
        return jax.vmap(total)(moves).mean()

    baseline = partial(jax.jit(jax.value_and_grad(mean_total)), policy, moves)
    return Race(
        partial(search.value_and_gradient, problem, policy, moves, checkpoint=checkpoint),
        (baseline,),
    )


def policy(states, inputs, horizon=200, rollouts=256, steps=200):
    (parts, problem), start = plant(states, inputs), jnp.zeros((inputs, states))
    size = {"horizon": horizon, "rollouts": rollouts, "steps": steps}

    def ours():
        return olwd.search_policy(
            problem, gaussian(states), restarts=1, progress=False, **size
        ).policy

    baseline = partial(
        plain_searches.adam_policy, *parts[:2], *size.values(), start, jax.random.key(0)
    )
    return Race(
        ours, (baseline,), partial(np.testing.assert_allclose, atol=0.02 if horizon > 100 else 0.06)
    )


def jobs(random):
    states, rollouts, horizon = map(int, random.integers([2, 10, 100], [9, 2000, 2000]))
    return [
        Job("gradient, 4 states", partial(gradient, 4, 2), 3),
        Job("gradient, 4 states, with checkpoints", partial(gradient, 4, 2, checkpoint=True), 1),
        Job("gradient, 8 states", partial(gradient, 8, 3), 1),
        Job(
            f"fresh: gradient, {states} states, {rollouts:,} × {horizon:,}",
            partial(gradient, states, 1, rollouts, horizon),
            1,
        ),
        Job("`search_policy`, 200 steps of 16 × 20", partial(policy, 4, 2, 20, 16), 1),
        Job("`search_policy`, 200 steps of 256 × 200", partial(policy, 4, 2), 1),
    ]
