"""The stability of a learner along the runs that it plays (Definitions 3 and 5)."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ...game import (
    PARTICLES,
    AbstractAdversary,
    AbstractLearner,
    AbstractProblem,
    Game,
    Move,
    Policy,
    draw_moves,
    play_runs,
    run_keys,
    set_up,
)
from ...numerics import compiled, in_parallel, on_host, pairwise_sum
from .._derived import Stationary, is_sampled, not_finite
from .._quantities import Kind
from .._stability import averaged, round_gaps

# The rounds whose stationary losses are found together, and those of all the runs in memory.
_TOGETHER = 256
_SHARE_ROUNDS = 1 << 19


class Stability(eqx.Module):
    """What was paid less what the policy in play would have paid, had it always been in play."""

    gaps: Float[Array, "run round"]
    r"""$\beta_t$ bounds their size over all moves, so these bound it only from below."""
    kind: Kind = eqx.field(static=True)
    """`EXACT` for these runs, or `ESTIMATE` if the noise was sampled."""

    @property
    def total(self) -> Float[Array, " run"]:
        """Each run's sum of absolute gaps."""
        return pairwise_sum(jnp.abs(self.gaps).T)


@compiled
def stationary_losses(problem: AbstractProblem, policies: Policy, moves: Move) -> Array:
    """`[run, round]`, from policies with those axes and moves with one run or all."""
    runs, rounds = jax.tree.leaves(policies)[0].shape[:2]

    def flat(leaf: Array) -> Array:
        whole = jnp.broadcast_to(leaf, (runs, *leaf.shape[1:]))
        return whole.reshape(runs * rounds, *leaf.shape[2:])

    settled, pairs = Stationary(problem), jax.tree.map(flat, (policies, moves))
    losses = jax.lax.map(lambda at: settled.loss(at[0], None, at[1]), pairs, batch_size=_TOGETHER)
    return losses.reshape(runs, rounds)


def gaps_of(
    problem: AbstractProblem,
    arena: AbstractProblem,
    played: tuple[Float[Array, "run round"], Policy, Move],
    keys: PRNGKeyArray,
    stationary: bool,
) -> Float[Array, "run round"]:
    """The gaps of the losses, policies and moves that were `played`. `arena` has the noise."""
    if not stationary:
        return round_gaps(arena, *played, keys)
    settled = stationary_losses(problem, *played[1:])
    if (known := on_host(jnp.isnan(settled) & jnp.isfinite(played[0]))) is not None and known.any():
        raise not_finite(Stationary(problem))
    return played[0] - settled


def played_gaps(
    game: Game, keys: PRNGKeyArray, moves: Move, stationary: bool, particles: int
) -> Float[Array, "run round"]:
    """Play the runs of an `averaged` game, and take their gaps."""
    record = play_runs(game, keys, moves, full=True)
    arena = game.problem if game.on_path else game.problem.lift(particles)
    played = record.losses, record.policies, moves if game.adversary is None else record.moves
    return gaps_of(game.problem, arena, played, keys, stationary)


def is_noisy(game: Game, stationary: bool) -> bool:
    """Whether the gaps of an `averaged` game depend on draws of the noise."""
    paid = game.problem.noisy if game.particles is None else is_sampled(game.problem)
    return paid or (stationary and is_sampled(Stationary(game.problem)))


def run_stability(
    problem: AbstractProblem,
    learner: AbstractLearner,
    adversary: AbstractAdversary,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    runs: int = 1,
    stationary: bool = False,
    particles: int = PARTICLES,
) -> Stability:
    r"""$\ell_t - \ell^\Phi_t(\pi_t)$ in each round, with $\ell_*$ for $\ell^\Phi$ if `stationary`.

    The runs are those of `policy_regret` with the same arguments, and noise is treated as there.
    """
    game = averaged(set_up(problem, learner, adversary, horizon), particles)
    keys = run_keys(key, runs)

    def share(keys: PRNGKeyArray) -> Array:
        moves = draw_moves(problem, adversary, game.horizon, keys)
        return played_gaps(game, keys, moves, stationary, particles)

    gaps = in_parallel(share, keys, least=16, most=max(1, _SHARE_ROUNDS // game.horizon))
    return Stability(gaps, Kind.ESTIMATE if is_noisy(game, stationary) else Kind.EXACT)
