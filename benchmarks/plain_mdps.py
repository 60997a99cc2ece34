"""The formulas and methods for a dense MDP, written directly. Do not slow them down."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax


class Tables(NamedTuple):
    transitions: jax.Array
    rewards: jax.Array
    discount: jax.Array
    initial: jax.Array


def advantage(mdp, values):
    ahead = mdp.discount * (mdp.transitions @ values)
    return mdp.rewards + (ahead - values[:, None]) / (1 - mdp.discount)


def balance(mdp, occupancy):
    inflow = mdp.discount * jnp.tensordot(occupancy, mdp.transitions)
    return mdp.initial + (inflow - occupancy.sum(axis=1)) / (1 - mdp.discount)


def lagrangian(mdp, values, occupancy):
    return mdp.initial @ values + jnp.sum(occupancy * advantage(mdp, values))


def bifunction(mdp, point, other):
    return lagrangian(mdp, other[0], point[1]) - lagrangian(mdp, point[0], other[1])


def residual(mdp, point):
    stray = jnp.abs(balance(mdp, point[1])).sum() * jnp.ptp(mdp.rewards) / 2
    upper = mdp.initial @ point[0] + advantage(mdp, point[0]).max()
    return upper - jnp.sum(point[1] * mdp.rewards) + stray


def certificate(mdp, point):
    return residual(mdp, point) / (1 - mdp.discount)


def _leak(mdp, policy):
    return jnp.eye(len(policy)) - mdp.discount * jnp.einsum("sa,san->sn", policy, mdp.transitions)


def values_of(mdp, policy):
    rewards = jnp.sum(policy * mdp.rewards, axis=1)
    return jnp.linalg.solve(_leak(mdp, policy), (1 - mdp.discount) * rewards)


def occupancy(mdp, policy):
    return (
        jnp.linalg.solve(_leak(mdp, policy).T, (1 - mdp.discount) * mdp.initial)[:, None] * policy
    )


def policy_of(occupancy):
    return occupancy / occupancy.sum(axis=1, keepdims=True)


def optimum(mdp):
    """The optimal returns, by policy iteration."""

    def improve(carry):
        values = values_of(mdp, jax.nn.one_hot(carry[0], mdp.rewards.shape[1]))
        return advantage(mdp, values).argmax(axis=1), carry[0], values

    first = mdp.rewards.argmax(axis=1)
    start = first, first - 1, jnp.zeros_like(mdp.initial)
    return lax.while_loop(lambda c: (c[0] != c[1]).any(), improve, start)[2] / (1 - mdp.discount)


def gap(mdp, policy):
    return mdp.initial @ (optimum(mdp) - values_of(mdp, policy) / (1 - mdp.discount))


def _successors(mdp, key):
    """One draw for each pair."""
    above = jnp.cumsum(mdp.transitions, axis=2)[..., :-1]
    return jnp.sum(above <= jax.random.uniform(key, (*mdp.rewards.shape, 1)), axis=2)


@functools.partial(jax.jit, static_argnums=1)
def q_learning(mdp, rounds, key):
    def one_round(index, table):
        ahead = table.max(axis=1)[_successors(mdp, jax.random.fold_in(key, index))]
        return table + (mdp.rewards + mdp.discount * ahead - table) / (
            1 + (1 - mdp.discount) * index
        )

    table = lax.fori_loop(0, rounds, one_round, jnp.zeros_like(mdp.rewards))
    return jax.nn.one_hot(table.argmax(axis=1), table.shape[1])


@functools.partial(jax.jit, static_argnums=1)
def plug_in(mdp, rounds, key):
    def one_round(index, counts):
        drawn = _successors(mdp, jax.random.fold_in(key, index))
        return counts + jax.nn.one_hot(drawn, len(counts))

    counts = lax.fori_loop(0, rounds, one_round, jnp.zeros_like(mdp.transitions))
    model = mdp._replace(transitions=counts / rounds)
    best = advantage(model, optimum(model) * (1 - mdp.discount)).argmax(axis=1)
    return jax.nn.one_hot(best, mdp.rewards.shape[1])


@functools.partial(jax.jit, static_argnums=(1, 2))
def mirror_descent(mdp, rounds, sampled, key):
    """Optimistic steps on the exact gradients, or on one sample of each pair a round."""
    (states, _), rest = mdp.rewards.shape, 1 - mdp.discount
    steps = 0.3 * states * rest**2 / rounds**0.5, 30 / rounds**0.5

    def one_round(index, carry):
        values, logits, last, total = carry
        shares = jax.nn.softmax(logits, axis=None)
        if sampled:
            drawn = _successors(mdp, jax.random.fold_in(key, index))
            inflow = mdp.discount * jnp.zeros(states).at[drawn].add(shares)
            gains = mdp.rewards + (mdp.discount * values[drawn] - values[:, None]) / rest
            slopes = mdp.initial + (inflow - shares.sum(axis=1)) / rest, gains
        else:
            slopes = balance(mdp, shares), advantage(mdp, values)
        values = jnp.clip(values - steps[0] * (2 * slopes[0] - last[0]), 0, 1)
        logits += steps[1] * (2 * slopes[1] - last[1])
        return values, logits, slopes, total + shares * (2 * index >= rounds)

    zeros = jnp.zeros(states), jnp.zeros_like(mdp.rewards)
    return policy_of(
        lax.fori_loop(0, rounds, one_round, (zeros[0] + 0.5, zeros[1], zeros, zeros[1]))[3]
    )
