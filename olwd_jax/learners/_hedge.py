"""Exponential weights on the counterfactual losses, drawn afresh or lazily."""

import math
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from ..game import AbstractProblem, Distribution, Feedback, Guarantee, Policy
from ..numerics import as_count, draw_index, leading_size, nonzero, replace, take
from ..spaces import AbstractSpace, Finite
from ._finite_leader import FiniteLeader
from ._tuned import AbstractTuned, as_learning_rate, stretches

_PARTICLES = 32


class Weights(eqx.Module):
    space: AbstractSpace
    leader: FiniteLeader
    law: Float[Array, " policy"]
    """That of `played`, given the rounds before."""
    drawn: Int[Array, ""]
    played: Int[Array, ""]
    """The last draw to which it was safe to switch."""
    held: Int[Array, ""]
    key: PRNGKeyArray


class AbstractHedge(AbstractTuned):
    """Weights that fall exponentially in the totals, on a finite class or on a net of any other."""

    reads: ClassVar[frozenset[str]] = frozenset({"move"})
    points: int
    lazy: ClassVar[bool]

    def __init__(self, learning_rate: ArrayLike = 1.0, *, points: int = 256) -> None:
        """Set the learner up.

        Args:
            learning_rate: A factor on the rate, which comes from the problem's constants or,
                without them, tunes itself by the rule of AdaHedge.
            points: The size of the net. The best of them may trail the class's best every round.
        """
        self.learning_rate, self.hold = as_learning_rate(learning_rate), 1
        self.points = as_count("points", points)

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        if problem.policies.units(jnp.ones(())) is not None:
            raise TypeError(
                f"{type(self).__name__} needs a class that a net can cover, but these offsets have "
                "no bound. List some with `problem.with_policies(spaces.Finite(...))`."
            )
        return problem

    def _rate(self, problem: AbstractProblem, horizon: int, count: int) -> Array | None:
        width, mixing = problem.constants.width, problem.constants.mixing
        if width is None or (self.lazy and mixing is None):
            return None
        cost = self.hold * width**2 / 8 + (
            width * mixing if self.lazy and mixing is not None else 0
        )
        return self.learning_rate * jnp.sqrt(math.log(max(2, count)) / horizon / nonzero(cost))

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        space, width, mixing = problem.policies, problem.constants.width, problem.constants.mixing
        if (
            not isinstance(space, Finite)
            or width is None
            or mixing is None
            or problem.lift(1).noisy
        ):
            return None
        rate = jnp.asarray(self._rate(problem, horizon, space.size))
        switches = stretches(horizon, self.hold) - 1
        switches = jnp.minimum(switches, rate * width * horizon) if self.lazy else switches
        bound = math.log(space.size) / rate + rate * horizon * self.hold * width**2 / 8
        fresh = not self.lazy and self.hold == 1
        return Guarantee(bound + mixing * switches, fresh, True, 2 * mixing)

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Weights:
        (first, own, noise), net = jax.random.split(key, 3), problem.policies.net(self.points)
        count, strength = leading_size(net), self.hold**0.5 / self.learning_rate
        leader = FiniteLeader.start(problem, net, jnp.zeros(count), strength, noise, _PARTICLES)
        rate = self._rate(problem, horizon, count)
        leader = leader if rate is None else replace(leader, fixed=1 / rate)
        law = leader.exponential_weights
        drawn = draw_index(law, jax.random.uniform(first))
        return Weights(problem.policies, leader, law, drawn, drawn, jnp.zeros((), int), own)

    def act(self, carry: Weights, key: PRNGKeyArray) -> Policy:
        return take(carry.leader.table.policies, carry.played)

    def distribution(self, carry: Weights) -> Distribution:
        return Distribution(carry.leader.table.policies, carry.law)

    def update(self, carry: Weights, feedback: Feedback) -> Weights:
        leader = carry.leader.advance(feedback.move, feedback.round)
        law = leader.exponential_weights
        uniform = jax.random.uniform(jax.random.fold_in(carry.key, feedback.round), (2,))
        drawn = draw_index(law, uniform[0])
        if self.lazy:
            before = carry.leader.exponential_weights
            gains = jnp.maximum(law - before, 0)
            keep = jnp.minimum(1, law[carry.drawn] / nonzero(before[carry.drawn]))
            keep = jnp.where(gains.sum() > 0, keep, 1)
            drawn = jnp.where(uniform[1] < keep, carry.drawn, draw_index(gains, uniform[0]))
            law = keep * _one_hot(carry.drawn, law) + (1 - keep) * gains / nonzero(gains.sum())
        stays = ~carry.space.may_leave(feedback.policy, carry.held + 1)
        return Weights(
            carry.space,
            leader,
            jnp.where(stays, _one_hot(carry.played, law), law),
            drawn,
            jnp.where(stays, carry.played, drawn),
            jnp.where(stays, carry.held + 1, 0),
            carry.key,
        )


def _one_hot(index: Array, like: Array) -> Array:
    return jax.nn.one_hot(index, len(like), dtype=like.dtype)


class Hedge(AbstractHedge):
    r"""Draws from the weights afresh each round.

    Without a state its regret is at most $b \sqrt{T \ln N / 2}$ for losses of range $b$, against
    any adversary. With one it may pay for a switch every round: use `LazyHedge` or `MiniBatch`.
    """

    lazy: ClassVar[bool] = False


class LazyHedge(AbstractHedge):
    r"""Has Hedge's law in every round, and keeps its policy whenever that law allows.

    If a switch costs at most $g$, its regret against an oblivious adversary is at most
    $2 \sqrt{(gb + b^2 / 8) T \ln N}$. This is the shrinking dartboard of Geulen, Vöcking and
    Winkler, except that it redraws only among the policies whose probability rose. So it switches
    less often, and allows a rate that changes.
    """

    lazy: ClassVar[bool] = True
