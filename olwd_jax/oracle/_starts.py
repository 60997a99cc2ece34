"""Choose where the descents of a search begin."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from ..game import AbstractSummary, Policy
from ..numerics import as_count
from ..spaces import AbstractSpace, Chart
from ._evolve import POPULATION, Points, evolve
from ._implicit import EVERY_ROUND

OPENING = 16
"""The rounds of the shortest opening."""

# If every total is above this multiple of the least opening total, all policies may be unstable.
BLOWN_UP = 1e6
_POOL_PER_START = 20
_WALLS_PER_START = 4


class Starts(NamedTuple):
    """Coordinates to descend from, the most promising first."""

    points: Points
    lost: Bool[Array, ""] | bool = False
    """They all seem to blow up."""
    agreeing: Int[Array, ""] | int = 5
    """If this many from the first reach one value, the others are skipped."""


def _best_of_pool(
    summary: AbstractSummary,
    chart: Chart,
    keys: PRNGKeyArray,
    first: Array,
    count: int,
    keep: bool,
    jumps: bool,
) -> Starts:
    pool = jnp.concatenate([first[None], jax.vmap(chart.sample)(keys)])
    policies, rounds = jax.vmap(chart.point)(pool), jnp.array([OPENING, EVERY_ROUND])
    early, totals = jax.lax.map(lambda rounds: summary.opening(rounds).totals(policies), rounds)
    lost = totals.min() > BLOWN_UP * jnp.abs(early).min()
    totals = jnp.where(lost & jnp.isinf(totals).all(), early, totals)
    starts = pool[jnp.argsort(totals.at[0].set(-jnp.inf) if keep else totals)[:count]]
    if not jumps or len(pool) < POPULATION:
        return Starts(starts, lost)
    parents, frozen = jnp.argsort(totals)[:POPULATION], jax.lax.stop_gradient

    def totals_at(points: Points) -> Array:
        return frozen(summary.totals(jax.vmap(chart.point)(points)))

    best = evolve(
        totals_at, *frozen((pool[parents], totals[parents])), jax.random.fold_in(keys[0], 1)
    )
    return Starts(jnp.insert(starts[:-1], int(keep), best, axis=0), lost)


def toward_wall(
    space: AbstractSpace, chart: Chart, rays: Points, farthest: float, steps: int
) -> Points:
    """The multiple of each ray, up to `farthest`, that is just inside the barrier."""

    def one(ray: Array) -> Array:
        def bisect(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
            count, low, high, trial = carry
            inside = jnp.isfinite(jnp.asarray(space.barrier(chart.point(trial * ray))))
            low, high = jnp.where(inside, trial, low), jnp.where(inside, high, trial)
            return count + 1, low, high, jnp.where(low > 0, (low + high) / 2, high / 3)

        def unfinished(carry: tuple[Array, Array, Array, Array]) -> Array:
            count, low, high, _ = carry
            return (count < 40) & (high - low >= high * 0.5**steps)

        far = jnp.asarray(farthest, float)
        return ray * jax.lax.while_loop(unfinished, bisect, (jnp.asarray(0), 0 * far, far, far))[1]

    return jax.lax.map(one, rays)


def choose_starts(
    summary: AbstractSummary,
    space: AbstractSpace,
    chart: Chart,
    key: PRNGKeyArray,
    count: int | None,
    start: Policy,
    *,
    brief: bool,
    jumps: bool = False,
) -> Starts:
    """Up to `count` starts, with `start` first if it is given.

    A `brief` game ends before the slowest policies have shown their cost. Its optimum may then
    lie in a narrow basin at the barrier, so the search starts there too and skips nothing. If
    the total `jumps`, and there are starts enough, one of them is found without gradients.
    """
    first = chart.free(space.centre if start is None else start)
    count = min(40, 8 + 3 * len(first)) if count is None else as_count("restarts", count)
    if summary.quadratic:
        return Starts(first[None])
    if space.barrier(space.centre) is None:
        keys = jax.random.split(key, count * _POOL_PER_START)
        return _best_of_pool(summary, chart, keys, first, count, start is not None, jumps)
    # The centre is sound and its neighbours share its basin, so variety matters here, not value.
    rays = jax.vmap(chart.sample)(jax.random.split(key, count * (_WALLS_PER_START if brief else 1)))
    idle = chart.free(jax.tree.map(jnp.zeros_like, space.centre))
    inner = jnp.concatenate([first[None], *[idle[None]] * brief, rays])
    inner = toward_wall(space, chart, inner[: count - brief * (count // 2)], 1.0, 6 if brief else 0)
    if not brief:
        return Starts(inner)
    walls = toward_wall(space, chart, rays, 30.0, 8)
    order = jnp.argsort(summary.totals(jax.vmap(chart.point)(walls)))
    return Starts(jnp.concatenate([inner, walls[order[: count // 2]]]), agreeing=count)
