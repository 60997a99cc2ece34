"""Where a gradient learner gets its gradient. Each source gives a round's loss and that gradient.

The gradient is taken at the policy that was played, in the coordinates of an affine `embed`.
"""

from collections.abc import Callable
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from ..game import AbstractProblem, Feedback, Policy, State, advance, first_state, noise_at
from ..numerics import as_floats, check_choice, replace, take

Vector = Float[Array, " free"]
Embedding = Callable[[Vector], Policy]

KINDS = ("auto", "stationary", "sensitivity", "held")
_PARTICLES = 32


def check_gradient(kind: str) -> str:
    """One of `KINDS`."""
    check_choice("gradient", kind, KINDS)
    return kind


def reads_of(kind: str) -> frozenset[str]:
    """What a learner with this source must be told."""
    return frozenset({"gradient", "loss"} if kind == "held" else {"move"})


def has_stationary_loss(problem: AbstractProblem) -> bool:
    """Whether it comes in closed form."""
    if problem.blank_move is None:
        return False
    centre, move = problem.policies.centre, problem.blank_move
    return jax.eval_shape(lambda: problem.stationary_loss(centre, move)) is not None


def is_stationary(kind: str, problem: AbstractProblem) -> bool:
    """Whether the gradient is that of the stationary loss."""
    if kind == "auto":
        return problem.constants.stationary_convex and has_stationary_loss(problem)
    return kind == "stationary"


def _pulled(embed: Embedding, size: int, gradient: Policy) -> Vector:
    return jax.vjp(embed, jnp.zeros(size))[1](gradient)[0]


class Held(eqx.Module):
    """The gradient of the round's own loss. It is blind to the policy's effect on later states."""

    size: int = eqx.field(static=True)

    def observe(self, feedback: Feedback, embed: Embedding) -> tuple[Self, Array, Vector]:
        return self, jnp.asarray(feedback.loss), _pulled(embed, self.size, feedback.gradient)


class Stationary(eqx.Module):
    """The gradient of the stationary loss."""

    problem: AbstractProblem
    size: int = eqx.field(static=True)

    def observe(self, feedback: Feedback, embed: Embedding) -> tuple[Self, Array, Vector]:
        loss, gradient = jax.value_and_grad(self.problem.stationary_loss)(
            feedback.policy, feedback.move
        )
        return self, loss, _pulled(embed, self.size, gradient)


class Sensitivity(eqx.Module):
    """The derivative of the round's loss when this policy and the past ones all shift alike.

    It follows the law of the state under the policies that were played, so it reads only moves.
    """

    problem: AbstractProblem
    """Already lifted."""
    state: State
    tangents: PyTree
    """`[lag, free, ...]`: the state's derivative in the policy of each past round. If nothing is
    cut off, one entry holds their sum."""
    key: PRNGKeyArray
    size: int = eqx.field(static=True)
    buffer: int | None = eqx.field(static=True)

    @classmethod
    def start(
        cls, problem: AbstractProblem, size: int, buffer: int | None, key: PRNGKeyArray
    ) -> Self:
        lifted = problem.lift(_PARTICLES)
        state = first_state(lifted, problem.policies.centre, problem.blank_move)
        lags = 1 if buffer is None else buffer - 1
        floats = eqx.filter(state, eqx.is_inexact_array)
        tangents = jax.tree.map(lambda leaf: jnp.zeros((lags, size, *leaf.shape)), floats)
        return cls(lifted, state, tangents, key, size, buffer)

    def observe(self, feedback: Feedback, embed: Embedding) -> tuple[Self, Array, Vector]:
        floats, others = eqx.partition(self.state, eqx.is_inexact_array)
        noise = take(noise_at(self.problem, self.key, feedback.round[None]), 0)

        def one_round(policy: Policy, floats: State) -> tuple[PyTree, State]:
            state = eqx.combine(floats, others)
            state, loss = advance(self.problem, policy, state, feedback.move, noise)
            return (eqx.filter(state, eqx.is_inexact_array), loss), state

        (_, loss), push, state = jax.linearize(
            one_round, as_floats(feedback.policy), floats, has_aux=True
        )
        origin = jnp.zeros(self.size)
        directions = jax.vmap(lambda v: jax.jvp(embed, (origin,), (v,))[1])(jnp.eye(self.size))
        if self.buffer is None:
            tangents, gradient = jax.vmap(push)(directions, take(self.tangents, 0))
            return replace(self, state=state, tangents=take(tangents, None)), loss, gradient

        def behind(first: Array, rest: Array) -> Array:
            return jnp.concatenate([first[None], rest])

        lags = self.buffer - 1
        by_policy = jax.tree.map(lambda x: behind(x, jnp.zeros((lags, *x.shape))), directions)
        by_state = jax.tree.map(lambda x: behind(jnp.zeros(x.shape[1:]), x), self.tangents)
        tangents, gradients = jax.vmap(jax.vmap(push))(by_policy, by_state)
        following = replace(self, state=state, tangents=take(tangents, slice(lags)))
        return following, loss, gradients.sum(axis=0)


Source = Held | Stationary | Sensitivity


def start_source(
    kind: str, problem: AbstractProblem, size: int, buffer: int | None, key: PRNGKeyArray
) -> Source:
    """The source of this kind, for gradients of `size` entries."""
    if kind == "held":
        return Held(size)
    if not is_stationary(kind, problem):
        return Sensitivity.start(problem, size, buffer, key)
    if not has_stationary_loss(problem):
        raise TypeError(
            'gradient="stationary" needs a problem whose `stationary_loss` has a closed form.'
        )
    return Stationary(problem, size)
