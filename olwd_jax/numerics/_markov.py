"""Markov chains, and the chains that a policy makes of a table of transitions."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int
from scipy.spatial.distance import cdist

from ._arguments import on_host
from ._matrices import as_matrix

Law = Float[Array, " state"]
Chain = Float[Array, "state state"]
Table = Float[Array, "state action"]
Transitions = Float[Array, "state action state"]

# Thirds written to three places pass, and a row that is off by 1% does not.
_ROUNDING = 2e-3
_MOST_PAIR_WORK = 500_000_000


def normalised(weights: Array) -> Array:
    """Scaled so that the last axis sums to 1."""
    return weights / weights.sum(axis=-1, keepdims=True)


def check_distributions(name: str, rows: Array, axes: tuple[str, ...]) -> None:
    """Raise on a known row that is no distribution. `axes` names the leading axes."""
    if (values := on_host(rows)) is None:
        return
    sums, least = values.sum(axis=-1), values.min(axis=-1)
    if (wrong := (np.abs(sums - 1) > _ROUNDING) | (least < -1e-5)).any():
        index = tuple(np.argwhere(wrong)[0])
        place = ", ".join(f"{axis} {i}" for axis, i in zip(axes, index, strict=True))
        fault = f"holds {least[index]:.6g}" if least[index] < 0 else f"sums to {sums[index]:.6g}"
        row = f"the row at {place}" if place else "it"
        raise ValueError(f"`{name}` must hold probabilities that sum to 1, but {row} {fault}.")


def as_transitions(name: str, value: Any) -> Transitions:
    """A checked table `[state, action, next state]`, whose rows sum to 1 exactly."""
    table = as_matrix(name, value)
    if table.ndim != 3 or table.shape[0] != table.shape[2] or not table.size:
        raise ValueError(f"`{name}` must have axes [state, action, next state], got {table.shape}.")
    check_distributions(name, table, ("state", "action"))
    return normalised(jnp.maximum(table, 0))


def dobrushin(transitions: np.ndarray) -> float:
    """The least factor by which every policy's chain shrinks distances in total variation.

    For a table too large to compare all pairs of rows, it is Doeblin's bound on that.
    """
    states, actions, _ = transitions.shape
    rows = transitions.reshape(-1, states).astype(np.float64)
    if len(rows) ** 2 * states > _MOST_PAIR_WORK:
        return 1 - rows.min(axis=0).sum()
    later = (cdist(transitions[x], rows[(x + 1) * actions :], "cityblock") for x in range(states))
    return max(distances.max(initial=0) for distances in later) / 2


def chain_of(transitions: Transitions, policy: Table) -> Chain:
    """The chain on states under a policy `[state, action]`."""
    return jnp.sum(policy[..., None] * transitions, axis=1)


def _anchored(chain: Chain) -> Chain:
    """`I - chain`, made invertible on the constants."""
    return jnp.eye(len(chain)) - chain + 1 / len(chain)


def long_run_law(chain: Chain, start: Law, *, mixes: bool) -> Law:
    """The mean law of the state over a long run. A chain that `mixes` forgets `start`."""
    if mixes:
        return jnp.linalg.solve(_anchored(chain).T, jnp.ones(len(chain)) / len(chain))
    lazy = (chain + jnp.eye(len(chain))) / 2
    return start @ jax.lax.fori_loop(0, 40, lambda _, power: normalised(power @ power), lazy)


def action_values(
    transitions: Transitions, policy: Table, losses: Table, discount: ArrayLike
) -> Table:
    """The loss to come after each action, up to one constant, which allows a discount of 1."""
    chain = chain_of(transitions, policy) * discount
    values = jnp.linalg.solve(_anchored(chain), jnp.sum(policy * losses, axis=1))
    return losses + discount * (transitions @ values)


def improve(
    transitions: Transitions, actions: Int[Array, " state"], losses: Table, discount: ArrayLike
) -> Int[Array, " state"]:
    """One step of policy iteration."""
    policy = jax.nn.one_hot(actions, losses.shape[1], dtype=losses.dtype)
    return jnp.argmin(action_values(transitions, policy, losses, discount), axis=1)


def deterministic_policies(states: int, actions: int) -> Float[Array, "policy state action"]:
    """All `actions ** states` of them."""
    digits = jnp.arange(actions**states)[:, None] // actions ** jnp.arange(states) % actions
    return jax.nn.one_hot(digits, actions, dtype=float)
