"""A simulator of any size whose optimum is known."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ..numerics import as_count
from ._bases import Bases
from ._mdp import MDP, check_tables
from ._sampler import TableSampler
from ._simulator import Simulator


def _some_copy(key: PRNGKeyArray, kind: Array, kinds: int, copies: int) -> Array:
    return kind + kinds * jax.random.randint(key, (), 0, copies, jnp.int32)


def _step(
    sampler: TableSampler, copies: int, key: PRNGKeyArray, state: Array, action: Array
) -> tuple[Array, Array]:
    (first, second), kinds = jax.random.split(key), len(sampler.rewards)
    kind, reward = sampler.step(sampler.noise(first, ()), state % kinds, action)
    return _some_copy(second, kind, kinds, copies), reward


def _start(sampler: TableSampler, copies: int, key: PRNGKeyArray) -> Array:
    first, second = jax.random.split(key)
    return _some_copy(second, sampler.starts(first, 1)[0][0], len(sampler.rewards), copies)


def _features(kinds: int, state: Array) -> Array:
    return jax.nn.one_hot(state % kinds, kinds)


def _draw(
    kinds: int, actions: int, copies: int, key: PRNGKeyArray, column: Array
) -> tuple[Array, Array]:
    return _some_copy(key, column // actions, kinds, copies), column % actions


def _density(kinds: int, actions: int, state: Array) -> Array:
    return jnp.arange(kinds * actions)[:, None] == state % kinds * actions + jnp.arange(actions)


def inflated(mdp: MDP, copies: int) -> tuple[Simulator, Bases]:
    """A simulator in which state `s` acts as state `s % mdp.states` does, and bases for it.

    A step lands on a random one of the `copies`. A feature marks the copies of one state, and a
    column spreads one action over them. So a policy in these bases has the same gap as its first
    `mdp.states` rows have on `mdp`.
    """
    check_tables(mdp, "`inflated`")
    kinds, actions, copies = mdp.states, mdp.actions, as_count("copies", copies)
    sampler = TableSampler.of(mdp.transitions, mdp.rewards, mdp.initial)
    simulator = Simulator(
        eqx.Partial(_step, sampler, copies),
        eqx.Partial(_start, sampler, copies),
        states=kinds * copies,
        actions=actions,
        discount=mdp.discount,
        reward_range=mdp.reward_range,
    )
    bases = Bases(
        eqx.Partial(_features, kinds),
        eqx.Partial(_draw, kinds, actions, copies),
        eqx.Partial(_density, kinds, actions),
    )
    return simulator, bases
