"""Search without gradients, for totals that jump as a threshold policy's does."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

Points = Float[Array, "point free"]

POPULATION = 128

_GENERATIONS = 60
_ELITE = POPULATION // 8
_CROSSOVER = 0.9


def evolve(
    totals: Callable[[Points], Array], points: Points, values: Array, key: PRNGKeyArray
) -> Float[Array, " free"]:
    """The best descendant of `points`, whose totals are `values`, by differential evolution.

    Each point steps toward one of the best, and along the difference of two others. So the steps
    shrink as the population gathers, and need no scale.
    """

    def generation(now: tuple[Points, Array], key: PRNGKeyArray) -> tuple[tuple, None]:
        (points, values), keys, count = now, jax.random.split(key, 4), len(now[1])
        elite = points[jnp.argsort(values)[jax.random.randint(keys[0], (count,), 0, _ELITE)]]
        first, second = points[jax.random.randint(keys[1], (2, count), 0, count)]
        reach = jax.random.uniform(keys[2], (count, 1), minval=0.3)
        crossed = jax.random.bernoulli(keys[3], _CROSSOVER, points.shape)
        trials = points + crossed * reach * (elite - points + first - second)
        found = totals(trials)
        better = found <= values  # A tie lets a point cross a plateau.
        return (jnp.where(better[:, None], trials, points), jnp.minimum(found, values)), None

    points, values = jax.lax.scan(
        generation, (points, values), jax.random.split(key, _GENERATIONS)
    )[0]
    return points[jnp.argmin(values)]
