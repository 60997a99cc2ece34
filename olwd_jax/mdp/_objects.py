r"""The objects of Cheng, Tachet des Combes, Boots and Gordon (2020).

As in the paper, values $v$ are rewards *per step*: returns times $1 - \gamma = 1 / \kappa$. They
keep the rewards' own units, so the paper's box $[0, 1]^S$ is the MDP's `reward_range`. An occupancy
$\mu$ has axes `[state, action]` and sums to 1. A point is a pair $x = (v, \mu)$.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ..game import check_shapes
from ..numerics import as_floats, compiled, nonzero
from ._mdp import MDP, check_tables
from ._read import read_distributions, read_numbers
from ._transitions import discounted, expect, mixed, push

Table = Float[Array, "state action"]


class Point(NamedTuple):
    """A decision of the reduction's learner."""

    values: Float[Array, " state"]
    occupancy: Table


def _read(mdp: MDP, name: str, value: Any, axes: int) -> Array:
    check_tables(mdp, f"A function of `{name}`")
    array = jnp.asarray(as_floats(value))
    check_shapes(name, array, jax.ShapeDtypeStruct(mdp.rewards.shape[:axes], float))
    return array


def _read_point(mdp: MDP, point: Any) -> Point:
    return Point(_read(mdp, "values", point[0], 1), _read(mdp, "occupancy", point[1], 2))


def read_policies(mdp: MDP, policy: Any) -> Any:
    """Checked policies, with any leading axes."""
    policy = read_numbers("policy", policy)
    if policy.shape[-2:] != mdp.rewards.shape:
        raise ValueError(
            f"`policy` must have axes [state, action] and so shape {mdp.rewards.shape}, "
            f"got {policy.shape}."
        )
    return read_distributions("policy", policy, ("index",) * (policy.ndim - 2) + ("state",))


@compiled
def _advantage(mdp: MDP, values: Array) -> Table:
    ahead = mdp.discount * expect(mdp.transitions, values)
    return mdp.rewards + (ahead - values[:, None]) / (1 - mdp.discount)


def advantage(mdp: MDP, values: Any) -> Table:
    r"""$a_v = r + \kappa (\gamma P - E) v$, which is at most 0 where $v$ is feasible."""
    return _advantage(mdp, _read(mdp, "values", values, 1))


@compiled
def _balance(mdp: MDP, occupancy: Table) -> Array:
    inflow = mdp.discount * push(mdp.transitions, occupancy)
    return mdp.initial + (inflow - occupancy.sum(axis=1)) / (1 - mdp.discount)


def balance(mdp: MDP, occupancy: Any) -> Float[Array, " state"]:
    r"""$b_\mu = p + \kappa (\gamma P - E)^\top \mu$, which is 0 at a policy's occupancy."""
    return _balance(mdp, _read(mdp, "occupancy", occupancy, 2))


@compiled
def _lagrangian(mdp: MDP, values: Array, occupancy: Table) -> Array:
    return jnp.sum(values * mdp.initial) + jnp.sum(occupancy * _advantage(mdp, values))


def lagrangian(mdp: MDP, values: Any, occupancy: Any) -> Float[Array, ""]:
    r"""$L(v, \mu) = p^\top v + \mu^\top a_v = r^\top \mu + b_\mu^\top v$."""
    return _lagrangian(mdp, *_read_point(mdp, (values, occupancy)))


def bifunction(mdp: MDP, point: Any, other: Any) -> Float[Array, ""]:
    r"""$F(x, x') = L(v', \mu) - L(v, \mu')$. The loss of round $n$ is $F(x_n, \cdot)$."""
    return lagrangian(mdp, other[0], point[1]) - lagrangian(mdp, point[0], other[1])


@compiled
def _residual(mdp: MDP, values: Array, occupancy: Table) -> Array:
    upper = jnp.sum(values * mdp.initial) + _advantage(mdp, values).max()
    stray = jnp.abs(_balance(mdp, occupancy)).sum() * mdp.width / 2
    return upper - (jnp.sum(occupancy * mdp.rewards) - stray)


def residual(mdp: MDP, point: Any, comparator: Any = None) -> Float[Array, ""]:
    r"""$r_{ep}(x; x') = -F(x, x')$, or without a `comparator` its largest value, $r_{ep}(x)$."""
    if comparator is not None:
        return bifunction(mdp, comparator, point)
    return _residual(mdp, *_read_point(mdp, point))


def certificate(mdp: MDP, point: Any) -> Float[Array, ""]:
    r"""$\kappa \, r_{ep}(x)$: a bound on the `gap` of the point's policy, in units of return."""
    occupancy = _read(mdp, "occupancy", point[1], 2)
    occupancy = read_distributions("occupancy", occupancy.ravel(), ()).reshape(occupancy.shape)
    return residual(mdp, (point[0], occupancy)) / (1 - mdp.discount)


@compiled
def _values_of(mdp: MDP, policy: Table) -> Array:
    rewards = (1 - mdp.discount) * jnp.sum(policy * mdp.rewards, axis=1)
    return discounted(mixed(mdp.transitions, policy), mdp.discount, rewards)


def values_of(mdp: MDP, policy: Any) -> Float[Array, " state"]:
    r"""$v^\pi$: the policy's return from each state, times $1 - \gamma$."""
    return _values_of(mdp, read_policies(mdp, _read(mdp, "policy", policy, 2)))


@compiled
def _occupancy(mdp: MDP, policy: Table) -> Table:
    chain, first = mixed(mdp.transitions, policy), (1 - mdp.discount) * mdp.initial
    return jnp.maximum(discounted(chain, mdp.discount, first, forward=True), 0)[:, None] * policy


def occupancy(mdp: MDP, policy: Any) -> Table:
    r"""$\mu^\pi$: the discounted share of time that the policy spends on each pair."""
    return _occupancy(mdp, read_policies(mdp, _read(mdp, "policy", policy, 2)))


@compiled
def _policy_of(occupancy: Table, greedy: bool) -> Table:
    if greedy:
        return jax.nn.one_hot(occupancy.argmax(axis=-1), occupancy.shape[-1], dtype=float)
    mass = occupancy.sum(axis=-1, keepdims=True)
    return jnp.where(mass == 0, 1 / occupancy.shape[-1], occupancy / nonzero(mass))


def policy_of(occupancy: Any, *, greedy: bool = False) -> Table:
    r"""$\pi_\mu(a | s) \propto \mu(s, a)$, and uniform where a row is 0. Leading axes are kept.

    If `greedy`, it is rounded to each state's likeliest action, which can help or hurt.
    """
    return _policy_of(jnp.asarray(as_floats(occupancy)), bool(greedy))
