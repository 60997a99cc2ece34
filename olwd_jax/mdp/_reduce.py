"""Turn any online learner into an algorithm for an MDP.

The engine's adversary moves without seeing the round's policy, but the reduction's loss is made
from it. So this loop stands in for the engine, and keeps sums where that would keep every move.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, PyTree

from ..game import MOST_ROUNDS, AbstractLearner, AbstractProblem, Feedback, as_before, set_up
from ..numerics import Stream, as_count, compiled, keys_at, normalised, on_host, stream, take
from ..spaces import AbstractSpace
from ._bases import Bases
from ._gradients import AbstractGradients, Pair
from ._learned import Learned, learned_from
from ._mdp import AbstractMDP
from ._reduction import Reduction
from ._stages import block_size, each, in_stages, over_runs, stage_ends, windows

Player = tuple[AbstractLearner, AbstractProblem]


class _Seat:
    """One side's learner in one run. Its state is its carry's arrays, and the moves to review."""

    def __init__(self, player: Player, rounds: int, key: PRNGKeyArray) -> None:
        (self.learner, self.problem), self.key = player, stream(key, Stream.LEARNER)
        carry = self.learner.init(self.problem, rounds, stream(key, Stream.LEARNER_START))
        arrays, self.fixed = eqx.partition(carry, eqx.is_array_like)
        self.period = self.learner.review_period(self.problem, rounds)
        moves = None
        if self.period is not None and "move" in self.learner.reads:
            moves = jnp.zeros((self.period, *self.problem.blank_move.shape))
        self.first = jax.tree.map(jnp.asarray, arrays), moves

    def _changed(self, arrays: PyTree, method: Any, argument: Any) -> PyTree:
        return as_before("learner", method(eqx.combine(arrays, self.fixed), argument), arrays)

    def act(self, state: PyTree, key: PRNGKeyArray) -> Array:
        return self.problem.as_policy(self.learner.act(eqx.combine(state[0], self.fixed), key))

    def update(self, state: PyTree, round: Array, policy: Array, gradient: Array) -> PyTree:
        told = {"move": gradient, "gradient": gradient, "loss": jnp.sum(policy * gradient)}
        fields: dict[str, Any] = {name: told.get(name, ()) for name in self.learner.reads}
        feedback = Feedback(round, policy, next_state=fields.get("state"), **fields)
        arrays, moves = self._changed(state[0], self.learner.update, feedback), state[1]
        if self.period is None:
            return arrays, None
        moves = None if moves is None else moves.at[round % self.period].set(gradient)
        due = (round + 1) % self.period == 0
        reviewed = jax.lax.cond(
            due, lambda: self._changed(arrays, self.learner.review, moves), lambda: arrays
        )
        return reviewed, moves


def _least_loss(space: AbstractSpace, slope: Array) -> Array:
    chart = space.chart()
    pulled = jax.vjp(chart.displaced, jnp.zeros_like(slope))[1](slope)[0]
    return slope @ space.centre + chart.lowest(pulled)


@compiled
def _play(
    gradients: AbstractGradients, players: list[Player], rounds: int, tail: bool, keys: PRNGKeyArray
) -> tuple[Pair, Array, Array]:
    """Each run's mean points, its regret, and how far its last mean is from the spaces."""
    spaces, ends = [problem.policies for _, problem in players], jnp.asarray(stage_ends(rounds))
    origin = tuple(jnp.zeros_like(space.centre) for space in spaces)
    zeros, block = (origin, origin, jnp.zeros(())), min(rounds, block_size(gradients.samples or 1))

    def one_run(key: PRNGKeyArray) -> tuple[Pair, Array, Array]:
        own = jax.random.split(stream(key, Stream.LEARNER))
        seats = [_Seat(player, rounds, own[side]) for side, player in enumerate(players)]

        def advance(states: PyTree, key: PRNGKeyArray, first: Array, count: Array) -> PyTree:
            own = [keys_at(seat.key, first + jnp.arange(block)) for seat in seats]
            inputs = own, gradients.draw(key, block)

            def one_round(index: Array, carry: PyTree) -> PyTree:
                own, drawn = take(inputs, index)
                point: Any = tuple(map(_Seat.act, seats, carry[0], own))
                slopes = gradients.at(point, drawn)
                states = list(
                    map(_Seat.update, seats, carry[0], [first + index] * 2, point, slopes)
                )
                loss = jnp.sum(point[0] * slopes[0]) + jnp.sum(point[1] * slopes[1])
                return states, jax.tree.map(jnp.add, carry[1], (point, slopes, loss))

            return jax.lax.fori_loop(0, count, one_round, (states, zeros))

        states, noise = [seat.first for seat in seats], stream(key, Stream.ADVERSARY)
        sums = in_stages(advance, states, zeros, noise, ends, block)[1]
        (points, slopes, losses), counts = windows(sums, ends, tail=tail)
        regret = losses[-1] - sum(map(_least_loss, spaces, take(slopes, -1)))
        regret = jnp.where(jnp.isfinite(sums[2]).all(), regret, jnp.nan)
        values, occupancies = (total / counts[:, None] for total in points)
        stray = jnp.abs(occupancies[-1].sum() - 1) + jnp.maximum(-occupancies[-1], 0).sum()
        return (values, normalised(jnp.maximum(occupancies, 0))), regret, stray

    return each(one_run, keys)


def play_reduction(
    mdp: AbstractMDP,
    problem: Reduction,
    learners: Any,
    rounds: int,
    *,
    tail: bool,
    key: PRNGKeyArray | int,
    runs: int | None,
) -> Learned:
    """`reduce`, on a problem that is already made."""
    if as_count("rounds", rounds) > MOST_ROUNDS:
        raise ValueError(f"That is {rounds:,} rounds, and the limit is {MOST_ROUNDS:,}.")
    learners = learners if isinstance(learners, tuple | list) else (learners, learners)
    if len(learners) != 2:
        raise ValueError(f"`learner` must be one learner or two, got {len(learners)}.")
    players = [
        (learner, set_up(side, learner, problem.adversary, rounds).problem)
        for learner, side in zip(learners, problem.sides, strict=True)
    ]
    means, regret, stray = over_runs(
        lambda keys: _play(problem.gradients, players, int(rounds), bool(tail), keys), key, runs
    )
    known = on_host(stray)
    if known is not None and ((known > 1e-3) & (known < jnp.inf)).any():
        raise ValueError(
            "The learner's occupancies are not in the simplex, so they have no policy."
        )
    ends, samples = stage_ends(rounds), problem.gradients.samples
    return learned_from(mdp, problem.coordinates, means, regret, ends, samples)


def reduce(
    mdp: AbstractMDP,
    learner: AbstractLearner | tuple[AbstractLearner, AbstractLearner],
    *,
    rounds: int,
    gradients: str = "exact",
    bases: Bases | None = None,
    tail: bool = False,
    key: PRNGKeyArray | int = 0,
    runs: int | None = None,
) -> Learned:
    """Let a learner play the `Reduction`, and return the policy of its mean occupancy.

    With exact gradients and no bases, `gap <= certificate == regret / rounds` (Theorem 1).

    Args:
        mdp: Tables or, with sampled gradients, a simulator.
        learner: Any learner. One copy plays the values and one the occupancy, since their
            gradients have different sizes. A pair gives each side its own, the values' first.
        rounds: The length of the game.
        gradients: "exact", "sweeps" or "pairs".
        bases: Play the weights of these.
        tail: Average only the second half of the rounds. The regret is then that of this half.
        key: The seed of the samples and of the learner.
        runs: If given, this many independent runs, on a leading axis.
    """
    problem = Reduction(mdp, gradients, bases=bases)
    return play_reduction(mdp, problem, learner, rounds, tail=tail, key=key, runs=runs)
