"""The counterfactual loss of each policy that a learner played, in the round when it played it."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ..game import AbstractProblem, Game, Move, Policy, unroll
from ..numerics import (
    Stream,
    as_count,
    batch_first,
    batch_last,
    compiled,
    in_chunks,
    leading_size,
    on_host,
    replace,
    stream,
    take,
)

MOST_REPLAYED = 100_000
"""The longest horizon when every round needs a replay from the first."""

_WIDTH = 256


def averaged(game: Game, particles: int) -> Game:
    """The game with the learner's loss averaged over the noise, if that leaves its play alone."""
    particles = as_count("particles", particles)
    sees_noise = game.problem.noisy and not set(game.learner.reads) <= {"move"}
    return game if sees_noise else replace(game, particles=particles)


@compiled
def _within_class(problem: AbstractProblem, policies: Policy) -> Array:
    return jax.lax.map(lambda run: jax.vmap(problem.policies.contains)(run).all(), policies).all()


@compiled
def _gaps(
    arena: AbstractProblem,
    memory: int,
    losses: Float[Array, "run round"],
    policies: Policy,
    moves: Move,
    keys: PRNGKeyArray,
) -> Float[Array, "run round"]:
    horizon = losses.shape[1]

    def one_run(index: Array) -> Array:
        sequence = jax.tree.map(lambda leaf: leaf[jnp.minimum(index, len(leaf) - 1)], moves)

        def chunk(played: tuple[Policy, Array]) -> Array:
            policies, rounds = played
            length = min(horizon, memory + len(rounds))
            first = jnp.clip(rounds[0] - memory, 0, horizon - length)
            window = first + jnp.arange(length)
            policy, own = batch_last((policies, (rounds[:, None] == window).astype(float)))
            key = stream(keys[index], Stream.NOISE)
            total, _ = unroll(
                arena, policy, take(sequence, window), length, key, weights=own, first=first
            )
            return batch_first(total, len(rounds))

        own = in_chunks(chunk, (take(policies, index), jnp.arange(horizon)), _WIDTH, always=True)
        return losses[index] - own

    return jax.lax.map(one_run, jnp.arange(leading_size(losses)))


def round_gaps(
    arena: AbstractProblem,
    losses: Float[Array, "run round"],
    policies: Policy,
    moves: Move,
    keys: PRNGKeyArray,
) -> Float[Array, "run round"]:
    r"""$\ell_t - \ell^\Phi_t(\pi_t)$, with the counterfactual losses taken on `arena`.

    The cost is linear in the horizon if the state forgets and the policies lie in the class for
    which that is known. Otherwise it is quadratic.
    """
    horizon, memory = losses.shape[1], arena.forgets_after
    if memory is None or memory >= horizon or not on_host(_within_class(arena, policies)):
        memory = horizon
        if horizon > MOST_REPLAYED:
            raise ValueError(
                "`split` and the stabilities replay every round from the first, so their limit is "
                f"{MOST_REPLAYED:,} rounds, and `horizon` is {horizon:,}. There is no limit if the "
                "problem has a `memory` or a `contraction` and the learner stays within the "
                "comparator's class."
            )
    return _gaps(arena, memory, losses, policies, moves, keys)
