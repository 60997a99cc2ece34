"""The Rademacher averages of given trees."""

from collections.abc import Sequence
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from ...game import PARTICLES, AbstractProblem, AbstractTree, Tree, as_horizon, check_kind
from ...numerics import (
    as_arrays,
    as_count,
    as_key,
    check_finite,
    compiled,
    leading_size,
    on_host,
    replace,
    take,
)
from ...spaces import Finite
from .._derived import Late, Stationary, is_sampled, lift, not_finite
from .._quantities import CONFIDENCE, Kind, check_confidence, margin
from ._levels import mean_by_levels
from ._paths import mean_by_paths

PATHS = 2048
"""The paths that are sampled by default."""
MOST_PATHS = 1 << 22
"""The most that are valued one by one."""
MOST_LEVELS = 28
"""The deepest tree that is valued level by level."""
LONGEST_PATH = 100_000
"""The longest horizon along which paths are sampled."""

# By default a tree is shallow if its paths, times the policies, number no more than this.
_SHALLOW = 1 << 26

Paths = int | Literal["all"] | None


class TreeValues(eqx.Module):
    r"""$\mathbb{E}_\epsilon \sup_\pi \sum_t \epsilon_t \ell^\Phi_t(\pi)$ on each of some trees."""

    mean: Float[Array, " tree"]
    standard_error: Float[Array, " tree"]
    """0 if all paths were taken."""
    margin: Float[Array, " tree"]
    """`mean - margin` and `mean + margin` are each a one-sided limit at level `confidence`."""
    kind: Kind = eqx.field(static=True)
    """`PROVEN` is a lower bound: all paths were taken, but the oracle may have missed a policy."""
    paths: int = eqx.field(static=True)
    confidence: float | None = eqx.field(static=True)


def stacked(trees: Any) -> AbstractTree:
    """One tree whose arrays have a leading axis, from a tree, a list, or `[tree, node]` moves."""
    trees = [trees] if isinstance(trees, AbstractTree) else trees
    if isinstance(trees, Sequence) and not trees:
        raise ValueError("`trees` must hold at least one tree, got none.")
    if not (isinstance(trees, Sequence) and isinstance(trees[0], AbstractTree)):
        moves = as_arrays(trees)
        if any(leaf.ndim < 2 for leaf in jax.tree.leaves(moves)):
            raise ValueError("`trees` must be trees, or moves with leading axes [tree, node].")
        leading_size(moves, "trees")
        check_finite("trees", moves, ("tree", "node"))
        return replace(Tree(take(moves, 0)), moves=moves)
    arrays, rest = zip(*(eqx.partition(tree, eqx.is_array) for tree in trees), strict=True)
    forms = [(jax.tree.map(jnp.shape, a), r) for a, r in zip(arrays, rest, strict=True)]
    if not eqx.tree_equal(*forms):
        raise ValueError("`trees` must all be of one class and one shape.")
    return eqx.combine(jax.tree.map(lambda *leaves: jnp.stack(leaves), *arrays), rest[0])


def one_of(trees: AbstractTree, index: Any) -> AbstractTree:
    """Undo `stacked`."""
    return jax.tree.map(lambda leaf: leaf[index] if eqx.is_array(leaf) else leaf, trees)


def is_late(problem: AbstractProblem, tree: AbstractTree) -> bool:
    """Whether the tree's moves are pairs of the problem's moves."""
    move = eqx.filter_eval_shape(lambda tree: tree.move(tree.root), tree)
    if problem.moves is None or not isinstance(move, tuple) or len(move) != 2:
        return False
    return len(jax.tree.leaves(move)) > len(jax.tree.leaves(problem.moves.centre))


@compiled
def _values(
    problem: AbstractProblem,
    trees: AbstractTree,
    horizon: int,
    by_levels: bool,
    paths: int | None,
    key: PRNGKeyArray,
    restarts: int | None,
    particles: int,
) -> tuple[Array, Array, Array]:
    def one(index: Array) -> tuple[Array, Array, Array]:
        tree = one_of(trees, index)
        if not by_levels:
            return mean_by_paths(problem, tree, horizon, paths, key, restarts, particles)
        mean, inside = mean_by_levels(lift(problem, particles), tree, horizon)
        return mean, jnp.zeros(()), inside

    arrays = jax.tree.leaves(eqx.filter(trees, eqx.is_array))
    return jax.lax.map(one, jnp.arange(len(arrays[0]) if arrays else 1))


def _enumerated(problem: AbstractProblem) -> bool:
    return isinstance(problem.policies, Finite) and not is_sampled(problem)


def sampled_paths(problem: AbstractProblem, horizon: int, paths: Paths) -> int | None:
    """How many paths to sample, or None to take all."""
    noisy = is_sampled(problem)
    if paths == "all":
        deepest = MOST_LEVELS if _enumerated(problem) else MOST_PATHS.bit_length() - 1
        if noisy:
            raise ValueError('`paths` cannot be "all": this noise is averaged only by sampling.')
        if horizon > deepest:
            raise ValueError(
                f'`paths="all"` would take 2^{horizon} paths, and the limit is 2^{deepest}.'
            )
        return None
    if paths is not None:
        if as_count("paths", paths, least=2) > MOST_PATHS:
            raise ValueError(f"`paths` must be at most {MOST_PATHS:,}, got {paths:,}.")
        return int(paths)
    most = _SHALLOW // problem.policies.size if isinstance(problem.policies, Finite) else PATHS
    return None if not noisy and horizon < most.bit_length() else PATHS


def value_trees(
    problem: AbstractProblem,
    trees: AbstractTree,
    horizon: int,
    key: PRNGKeyArray,
    *,
    paths: Paths,
    confidence: float = CONFIDENCE,
    restarts: int | None = None,
    particles: int = PARTICLES,
) -> TreeValues:
    """`tree_values` for `stacked` trees."""
    scored = Late(problem) if is_late(problem, one_of(trees, 0)) else problem
    count = sampled_paths(problem, as_horizon(horizon, LONGEST_PATH), paths)
    by_levels = _enumerated(problem) and count is None
    mean, spread, inside = _values(
        scored, trees, horizon, by_levels, count, key, restarts, as_count("particles", particles)
    )
    if (known := on_host(inside)) is not None and not known.all():
        raise ValueError(f"Tree {np.argmin(known)} has a move outside the problem's `moves`.")
    if (known := on_host(mean)) is not None and not np.isfinite(known).all():
        raise not_finite(problem)
    if count is None:
        kind, zero = Kind.EXACT if by_levels else Kind.PROVEN, jnp.zeros_like(mean)
        return TreeValues(mean, zero, zero, kind, 1 << horizon, None)
    error = spread / count**0.5
    return TreeValues(
        mean, error, float(margin(1, count, confidence)) * error, Kind.ESTIMATE, count, confidence
    )


def tree_values(
    problem: AbstractProblem,
    trees: PyTree,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    stationary: bool = False,
    paths: Paths = None,
    confidence: float = CONFIDENCE,
    restarts: int | None = None,
    particles: int = PARTICLES,
) -> TreeValues:
    """The Rademacher average of each tree, which is a lower bound on the complexity.

    Args:
        problem: The game. If it has a move space, the trees must keep to it.
        trees: An `AbstractTree`, a list of them, or moves with leading axes `[tree, node]` in the
            order of `Tree`. A tree whose moves are pairs is a late one: the first of a pair is
            scored, and the second drives the step that led to its node.
        horizon: The depth to which they are followed.
        key: Draws the signs, which the trees share.
        stationary: Score stationary losses in place of counterfactual ones.
        paths: How many to sample, or "all". By default all if the tree is shallow.
        confidence: The level of `margin`.
        restarts, particles: As for `best_in_hindsight`.
    """
    check_kind("problem", problem, AbstractProblem)
    check_confidence(confidence)
    return value_trees(
        *(Stationary(problem) if stationary else problem, stacked(trees), horizon, as_key(key)),
        paths=paths,
        confidence=confidence,
        restarts=restarts,
        particles=particles,
    )
