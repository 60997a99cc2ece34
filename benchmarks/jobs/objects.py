"""The formulas, planners and learners of a dense MDP, each beside the same written directly."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import plain_mdps
from race import Job, Race

from olwd_jax import mdp as rl
from olwd_jax.mdp._constant_step import ConstantStep

from .mdps import random_dense

ACTIONS = 4


def both(states):
    mdp = random_dense(states, ACTIONS, 0.9)
    fields = mdp.transitions, mdp.rewards, mdp.discount, mdp.initial
    return mdp, plain_mdps.Tables(*map(jnp.asarray, fields))


def formula(name, states):
    (mdp, tables), random = both(states), np.random.default_rng(1)
    shares = jnp.asarray(random.dirichlet(np.ones(mdp.pairs)).reshape(states, -1))
    point, policy = (jnp.asarray(random.random(states)), shares), plain_mdps.policy_of(shares)
    arguments = {
        "advantage": point[:1],
        "balance": point[1:],
        "lagrangian": point,
        "bifunction": (point, (point[0] ** 2, shares)),
        "residual": (point,),
        "certificate": (point,),
    }.get(name, (policy,))
    own = [(), ()] if name == "policy_of" else [(mdp,), (tables,)]
    baseline = partial(jax.jit(getattr(plain_mdps, name)), *own[1], *arguments)
    return Race(partial(getattr(rl, name), *own[0], *arguments), (baseline,))


def planner(name, states):
    mdp, tables = both(states)
    return Race(
        lambda: getattr(rl, name)(mdp).values, (partial(jax.jit(plain_mdps.optimum), tables),)
    )


def learner(name, states, rounds=2000):
    (mdp, tables), key = both(states), jax.random.key(0)
    steps = [ConstantStep(step / rounds**0.5, True) for step in (0.003 * states, 30.0)]

    def ours():
        if name == "reduce":
            return rl.reduce(mdp, steps, rounds=rounds, tail=True).policy
        return getattr(rl, name)(mdp, samples=rounds * mdp.pairs).policy

    def check(*policies):
        uniform = rl.gap(mdp, np.full((states, ACTIONS), 1 / ACTIONS))
        assert (rl.gap(mdp, np.stack(policies)) < uniform / 5).all()

    descent = partial(plain_mdps.mirror_descent, sampled=name == "learn")
    return Race(
        ours, (partial(getattr(plain_mdps, name, descent), tables, rounds, key=key),), check
    )


def jobs(random):
    formulas = "advantage balance lagrangian bifunction residual certificate values_of occupancy"
    kinds = [
        (formula, f"{formulas} policy_of gap", 1000),
        (planner, "policy_iteration value_iteration", 1000),
        (planner, "linear_program", 150),
        (learner, "learn reduce q_learning plug_in", 200),
    ]
    return [
        Job(f"`{name}`, {states:,} states", partial(set_up, name, states), float64=True)
        for set_up, names, large in kinds
        for name in names.split()
        for states in (10, large)
    ]
