"""Leaders on an MDP's occupancies, in which the stationary loss is linear."""

import math
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from ..game import AbstractProblem, AbstractTabularProblem
from ..numerics import improve, nonzero, replace
from ..spaces import Simplex

Table = Float[Array, "state action"]

# Newton steps from cold, and from the last round's answer, after which the error is about rate⁴.
_COLD, _WARM = 40, 2


def is_tabular(problem: AbstractProblem) -> bool:
    """Whether it is an MDP whose class is every policy."""
    return isinstance(problem, AbstractTabularProblem) and isinstance(problem.policies, Simplex)


def entropy_of(mdp: AbstractTabularProblem) -> float:
    """A bound on the entropy of an occupancy."""
    return math.log(max(2, math.prod(mdp.transitions.shape[:2])))


class Rate(eqx.Module):
    """A step for losses whose spread is learnt from the moves."""

    scale: Float[Array, ""]
    """The step for a `size` of 1."""
    size: Float[Array, ""]
    tuned: bool = eqx.field(static=True)
    """If so, `size` is the declared range until a move exceeds it. If not, the spreads' norm."""

    @classmethod
    def fixed(cls, scale: ArrayLike, width: Array | None) -> Self:
        return cls(jnp.asarray(scale, float), jnp.zeros(()) if width is None else width, True)

    @classmethod
    def adaptive(cls, scale: ArrayLike) -> Self:
        return cls(jnp.asarray(scale, float), jnp.zeros(()), False)

    def after(self, losses: Table) -> Self:
        grow = jnp.maximum if self.tuned else jnp.hypot
        return replace(self, size=grow(self.size, jnp.ptp(losses)))

    @property
    def value(self) -> Float[Array, ""]:
        return self.scale / nonzero(self.size)


def _balanced(transitions: Array, logits: Table, steps: int) -> Table:
    """The logarithm of the occupancy nearest in relative entropy, by Newton steps on the dual."""
    states, actions = logits.shape
    flow = (transitions - jnp.eye(states)[:, None]).reshape(-1, states)
    eps, tiny = jnp.finfo(logits.dtype).eps, jnp.finfo(logits.dtype).tiny ** 0.5

    def newton(_: int, logits: Array) -> Array:
        weighted = flow.T * jnp.exp(logits)
        hessian = weighted @ flow
        scale = jax.lax.rsqrt(jnp.diag(hessian) + tiny)
        hessian = scale[:, None] * hessian * scale + 64 * eps * jnp.eye(states)
        change = flow @ (scale * jnp.linalg.solve(hessian, -scale * weighted.sum(axis=1)))
        # This damping ensures descent, and it tends to 1 near the answer.
        rise = jnp.maximum(change.max(), eps)
        return jax.nn.log_softmax(logits + change * jnp.log1p(rise) / rise)

    logits = jax.lax.fori_loop(0, steps, newton, jax.nn.log_softmax(logits.ravel()))
    return logits.reshape(states, actions)


class EntropicLeader(eqx.Module):
    r"""The occupancy that minimises $\eta \langle \mu, \sum_s z_s \rangle + \sum \mu \ln \mu$."""

    transitions: Float[Array, "state action state"]
    logits: Table
    rate: Rate

    @classmethod
    def start(cls, problem: AbstractTabularProblem, rate: Rate) -> Self:
        flat = jnp.zeros(problem.transitions.shape[:2])
        return cls(problem.transitions, _balanced(problem.transitions, flat, _COLD), rate)

    @classmethod
    def adaptive(cls, problem: AbstractTabularProblem, learning_rate: Array) -> Self:
        return cls.start(problem, Rate.adaptive(learning_rate * entropy_of(problem) ** 0.5))

    @property
    def policy(self) -> Table:
        return jax.nn.softmax(self.logits)

    def advance(self, move: Table, round: Int[Array, ""]) -> Self:
        rate = self.rate.after(move)
        # Up to terms that the projection restores, the logits are the rate times the totals.
        kept = jnp.where(self.rate.size > 0, self.rate.size / nonzero(rate.size), 1)
        logits = kept * self.logits - rate.value * (move - move.min())
        return replace(self, logits=_balanced(self.transitions, logits, _WARM), rate=rate)


class PerturbedLeader(eqx.Module):
    """The best policy for the totals less a fixed draw, kept up by one policy iteration a round."""

    transitions: Float[Array, "state action state"]
    totals: Table
    bonuses: Table
    size: Float[Array, ""]
    actions: Int[Array, " state"]
    discount: Float[Array, ""]

    @classmethod
    def start(cls, problem: AbstractTabularProblem, horizon: int, bonuses: Table) -> Self:
        discount, actions = jnp.asarray(problem.discount(horizon)), jnp.argmax(bonuses, axis=1)
        totals, size = jnp.zeros_like(bonuses), jnp.zeros(())
        return cls(problem.transitions, totals, bonuses, size, actions, discount)

    @property
    def policy(self) -> Table:
        return jax.nn.one_hot(self.actions, self.totals.shape[1], dtype=float)

    def advance(self, move: Table, round: Int[Array, ""]) -> Self:
        totals, size = self.totals + (move - move.mean()), jnp.hypot(self.size, jnp.ptp(move))
        losses = totals - size * self.bonuses
        actions = improve(self.transitions, self.actions, losses, self.discount)
        return replace(self, totals=totals, size=size, actions=actions)
