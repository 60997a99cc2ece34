"""The best fixed policy in hindsight."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from ..game import (
    PARTICLES,
    AbstractProblem,
    AbstractSummary,
    Move,
    Policy,
    read_moves,
    read_policies,
    read_weights,
)
from ..numerics import (
    Stream,
    as_key,
    compiled,
    nonzero,
    on_host,
    overflow_as_inf,
    pairwise_sum,
    replace,
    select,
    stream,
    take,
)
from ..spaces import AbstractSpace, Finite
from ._minimise import Minimum, minimise
from ._replay import Replay
from ._starts import Starts, choose_starts

# A game is brief if it lasts fewer than this many times as long as the class takes to forget.
_BRIEF = 16
# How far a summary may be from the replay: before a new search on that, and before the flag falls.
_SOUND = 1e-5
_CONFIRMED = 1e-3


class Comparator(eqx.Module):
    """The best fixed policy found, and how far that can be trusted."""

    policy: Policy
    value: Float[Array, ""]
    """The total that a replay of `policy` gives, on fresh particles if the lift has any."""
    converged: Bool[Array, ""]
    """It is a local optimum, and the replay agrees with the summary on which it was found."""
    certified: Bool[Array, ""]
    """It is the global optimum. Otherwise a regret against it is a lower estimate."""
    binds: Bool[Array, ""]
    """It lies at the edge of the class, so a wider class might do better."""


class _Found(NamedTuple):
    minimum: Minimum
    losses: Float[Array, " round"]


def _replayed(replay: Replay, minimum: Minimum) -> _Found:
    return _Found(minimum, replay.losses(minimum.policy))


def _terms(losses: Array, weights: Array | None) -> Array:
    return losses if weights is None else weights * jnp.where(weights == 0, 0, losses)


def _convex_gap(replay: Replay, policy: Policy) -> Float[Array, ""]:
    """How far below this policy's a convex total can fall, by its tangent plane."""
    chart = replay.problem.policies.chart()
    shift = chart.displacement(jax.lax.stop_gradient(policy))
    slope = jax.grad(lambda shift: replay.total(chart.displaced(shift)))(shift)
    return slope @ shift - chart.lowest(slope)


def _search(
    summary: AbstractSummary,
    fitting: Replay,
    valuing: Replay,
    key: PRNGKeyArray,
    start: Policy,
    restarts: int | None,
) -> _Found:
    space, memory = fitting.problem.policies, fitting.problem.forgets_after
    chart, brief = summary.chart(space), memory is None or fitting.horizon < _BRIEF * memory
    jumps = summary.replays and fitting.jumps
    starts = choose_starts(summary, space, chart, key, restarts, start, brief=brief, jumps=jumps)
    found = _replayed(valuing, minimise(summary, space, chart, starts))
    if summary.replays:
        return found

    # Rounding can spoil a summary, as when a gain all but cancels a large slow disturbance.
    value = found.minimum.value
    error = jnp.abs(pairwise_sum(found.losses) - value) / nonzero(jnp.abs(value))

    def again() -> _Found:
        points = starts.points.at[0].set(chart.free(found.minimum.policy))
        # After a small error the basin is still right, and one start is enough.
        anew = Starts(points, agreeing=jnp.where(error < _CONFIRMED / 4, 1, starts.agreeing))
        plain = replace(valuing, burn_in=None, shortcuts=False)
        return _replayed(plain, minimise(plain, space, chart, anew))

    return jax.lax.cond((error <= _SOUND) & found.minimum.converged, lambda: found, again)


def _best(
    summary: AbstractSummary,
    fitting: Replay,
    valuing: Replay,
    key: PRNGKeyArray,
    start: Policy,
    restarts: int | None,
) -> _Found:
    if (guess := summary.guess()) is None:
        return _search(summary, fitting, valuing, key, start, restarts)
    guessed = _replayed(valuing, Minimum(guess, summary.total(guess), jnp.asarray(True)))
    if summary.solved:
        return guessed
    found = _search(summary, fitting, valuing, key, guess if start is None else start, restarts)
    guessed = guessed._replace(minimum=replace(guessed.minimum, converged=found.minimum.converged))
    lead = pairwise_sum(_terms(guessed.losses - found.losses, valuing.weights))
    return select(lead <= 0, guessed, found)


@compiled
def find_comparator(
    problem: AbstractProblem,
    moves: Move,
    horizon: int,
    key: PRNGKeyArray,
    *,
    rounds: Int[Array, ""] | None = None,
    weights: Array | None = None,
    start: Policy = None,
    restarts: int | None = None,
    particles: int = PARTICLES,
) -> tuple[Comparator, Float[Array, " round"]]:
    """`best_in_hindsight` on checked input and the first `rounds`, and the loss of each round."""
    space, move = problem.policies, take(moves, 0)
    live = jnp.arange(horizon) < (horizon if rounds is None else rounds)

    def empty(which: Stream, particles: int) -> Replay:
        return Replay.empty(
            problem, move, horizon, stream(key, which), particles=particles, weights=weights
        )

    whole: Array | bool
    valuing = empty(Stream.VALUING, particles).absorb(moves, live)
    if isinstance(space, Finite):
        totals = empty(Stream.FITTING, particles).absorb(moves, live).totals(space.points)
        best = Minimum(take(space.points, totals.argmin()), totals.min(), jnp.asarray(True))
        (found, losses), whole = _replayed(valuing, best), True
    else:
        # A gradient costs several values, and the error of a fit is of second order.
        fitting = empty(Stream.FITTING, -(-particles // 4))
        summary = problem.summary(fitting, move, horizon, exact=True, weighted=weights is not None)
        summary, whole = summary.absorb(moves, live), summary.quadratic or summary.solved
        found, losses = _best(
            summary, fitting, valuing, stream(key, Stream.RESTARTS), start, restarts
        )

    terms, exact = _terms(losses, weights), not valuing.problem.noisy
    value = overflow_as_inf(pairwise_sum(terms))
    converged = found.converged & jnp.isfinite(value)
    if exact:
        converged &= jnp.abs(value - found.value) <= _CONFIRMED * jnp.sum(jnp.abs(terms))
    if exact and problem.constants.convex and weights is None and space.bounded and not whole:
        whole = _convex_gap(valuing, found.policy) <= _CONFIRMED * jnp.sum(jnp.abs(terms))
    binds = space.binds(jax.lax.stop_gradient(found.policy))
    return Comparator(found.policy, value, converged, converged & whole & exact, binds), losses


def best_in_hindsight(
    problem: AbstractProblem,
    moves: PyTree,
    *,
    policies: AbstractSpace | None = None,
    weights: ArrayLike | None = None,
    start: PyTree = None,
    restarts: int | None = None,
    key: PRNGKeyArray | int = 0,
    particles: int = PARTICLES,
) -> Comparator:
    """The fixed policy with the least total counterfactual loss, averaged over any noise.

    A finite class is enumerated, and any other is searched by gradient from several starts. If
    the problem compares or rounds, as a threshold policy does, one start is found without
    gradients. The value and the policy are differentiable in the moves and the problem's arrays.

    Args:
        problem: The game.
        moves: A sequence of moves, with the rounds on the leading axis.
        policies: The class to search, in place of `problem.policies`.
        weights: A factor for each round's loss, of either sign.
        start: A policy to descend from first.
        restarts: The most starts to try: by default 8, and 3 for each number in a policy, up to 40.
        key: Draws the starts and the particles.
        particles: The size of the cloud that averages the noise, where that is not exact.
    """
    moves, horizon = read_moves(problem, moves)
    problem = problem if policies is None else problem.with_policies(policies)
    best, _ = find_comparator(
        problem,
        moves,
        horizon,
        as_key(key),
        weights=read_weights(weights, horizon),
        start=None if start is None else read_policies(problem, start, ()),
        restarts=restarts,
        particles=particles,
    )
    if (value := on_host(best.value)) is not None and not jnp.isfinite(value):
        raise ValueError(
            f"Found no policy in the class ({problem.policies.describe()}) whose total loss is "
            f"finite in {value.dtype}: each blows up, overflows or gives NaN. If you know one that "
            "does not, give it as `start`."
        )
    return best
