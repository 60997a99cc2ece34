"""What the searches share: their options, their streams of keys, and the form of their results."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from ..numerics import as_count, as_floats, as_key, check_choice, take
from ..oracle import AbstractSampled, Evolution, Plan, read

GRADIENT, EVOLUTION = "gradient", "evolution"
NO_DERIVATIVE = ValueError, NotImplementedError, TypeError
"""What JAX raises on code that runs, but that it cannot differentiate."""
type Optimiser = optax.GradientTransformation | None


class SearchFailed(ValueError):
    """No restart of a search ended anywhere finite."""


class Keys(NamedTuple):
    """No two stages share a draw, so a result is valued on runs that did not choose it."""

    starting: PRNGKeyArray
    stepping: PRNGKeyArray
    polishing: PRNGKeyArray
    choosing: PRNGKeyArray
    valuing: PRNGKeyArray

    @classmethod
    def of(cls, key: PRNGKeyArray | int) -> Self:
        return cls(*jax.random.split(as_key(key), 5))


class Found(eqx.Module):
    """What every search reports."""

    value: float
    """On fresh runs, which took no part in the search."""
    standard_error: float
    """0 if nothing in the game is random."""
    key: PRNGKeyArray
    """With `runs`, it makes `play` or `policy_regret` repeat the fresh runs."""
    runs: int
    method: str = eqx.field(static=True)
    history: Float[np.ndarray, "step restart"]
    """Each step's value on its own sample, or NaN where it had none."""
    failed: int
    """The restarts that never had a finite value and gradient."""


def check_options(optimiser: Optimiser, method: str, steps: int | None, restarts: int) -> None:
    """Raise on a bad option before any work is done."""
    check_choice("method", method, ("auto", GRADIENT, EVOLUTION))
    as_count("steps", 1 if steps is None else steps)
    as_count("restarts", restarts)
    if optimiser is not None and not isinstance(optimiser, optax.GradientTransformation):
        raise TypeError(
            f"`optimiser` must be one of optax's, such as optax.adam(0.01), got {optimiser!r:.80}."
        )


def plan_for(
    optimiser: Optimiser,
    method: str,
    steps: int,
    horizon: int,
    *,
    rate: float,
    spread: float,
    pairs: int = 16,
) -> Plan:
    """The plan, with a search's own first step and first spread."""
    evolution = Evolution(as_floats(spread), pairs) if method == EVOLUTION else None
    return Plan(optimiser, as_floats(rate), evolution, jnp.asarray(steps), jnp.asarray(horizon))


def values_at(
    objective: AbstractSampled, points: Iterable[Any], key: PRNGKeyArray, rounds: int
) -> np.ndarray:
    """The value of each point on one sample. Any number of points share a compilation."""
    stop = jnp.asarray(rounds, int)
    return np.array([read(objective, point, key, stop).value for point in points], float)


def best_of(
    objective: AbstractSampled, points: Array, count: int, key: PRNGKeyArray, rounds: int
) -> tuple[Array, np.ndarray]:
    """The `count` points with the least values, and those values, the least first."""
    values = values_at(objective, np.asarray(points), key, rounds)
    order = np.argsort(values, kind="stable")[:count]
    return take(points, order), values[order]
